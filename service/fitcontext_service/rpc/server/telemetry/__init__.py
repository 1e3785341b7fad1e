"""Logs, metrics and spans. Start at recording.py."""
