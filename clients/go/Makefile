TOP := ../..
EXAMPLES := $(TOP)/examples/go
BUF := $(TOP)/.tools/generate/bin/buf
SERVER := $(TOP)/.venv/bin/.ready
BUDGET ?= 32000
# The race detector needs a C compiler.
RACE = $(if $(filter 1,$(shell go env CGO_ENABLED)),-race)

.SILENT:
.PHONY: test lint check-generated generate bench buf

# The tests start the Python server, whose changes Go's test cache cannot see.
test: lint check-generated $(SERVER)
	go test $(RACE) -count=1 .
	go -C $(EXAMPLES) test -count=1 .

lint: .bin/.ready
	unformatted=$$(gofmt -l . $(EXAMPLES)) && test -z "$$unformatted" || { echo "Run gofmt on: $$unformatted"; exit 1; }
	go vet ./...
	.bin/staticcheck ./...
	go -C $(EXAMPLES) vet ./...

check-generated: .bin/.ready buf
	set -e; fresh=$$(mktemp -d); trap 'rm -r $$fresh' EXIT; \
	$(BUF) generate --output $$fresh; diff -r $$fresh/fitcontextv1 fitcontextv1

generate: .bin/.ready buf
	$(BUF) generate

bench:
	go run ./internal/bench -target '$(TARGET)' -run '$(RUN)' -budget '$(BUDGET)'

# Unlike a build, `go mod download` does not list what it fetches.
.bin/.ready: tools/go.mod
	set -e; for module in tools . $(EXAMPLES); do go -C $$module mod download; done
	GOBIN='$(CURDIR)/.bin' go -C tools install tool
	touch $@

buf:
	$(MAKE) --silent -C $(TOP) .tools/generate/bin/.ready

$(SERVER):
	$(MAKE) --silent -C $(TOP) .venv/bin/.ready
