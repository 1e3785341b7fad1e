"""The one path through the service: facts, then a plan, then a view."""
