"""The fitcontext service."""
