"""Sizes in, plan out. Nothing here does I/O or knows protobuf, JSON or any provider."""
