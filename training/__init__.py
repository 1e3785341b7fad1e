"""Fits the tables of the estimating tokenizers. docs/counting.md gives the commands."""
