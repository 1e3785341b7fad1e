version: v2
inputs:
  - directory: ../../protos
plugins:
  - local: .bin/protoc-gen-go
    out: .
    opt: module=fitcontext.local/client
  - local: .bin/protoc-gen-go-grpc
    out: .
    opt: module=fitcontext.local/client
