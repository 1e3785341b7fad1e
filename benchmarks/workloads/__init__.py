"""The agent runs that are measured: generated or recorded, in any format."""
