"""The scripts that rebuild the shipped weights and choose their settings. They are not installed."""
