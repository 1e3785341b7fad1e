"""The contract on the wire: protobuf in and out, and the server around it."""
