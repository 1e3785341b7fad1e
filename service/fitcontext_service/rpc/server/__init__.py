"""The gRPC server around the handlers. Start at lifecycle.py, and at calls.py for the way of a call."""
