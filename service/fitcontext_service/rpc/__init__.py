"""The contract on the wire: protobuf in and out. Start at handlers.py, which server/ puts on the network."""
