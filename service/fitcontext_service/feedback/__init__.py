"""Reads what a provider says back: its errors and its usage reports."""
