"""Where facts are remembered. A cache only saves time: no answer depends on what it holds."""
