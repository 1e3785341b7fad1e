"""What fitting would have done to a recorded run: its calls, their figures, and a report."""
