"""Drop-in hooks for frameworks. Each module imports its own framework, so this one imports none."""
