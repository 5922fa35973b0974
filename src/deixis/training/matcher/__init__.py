"""Trains the matcher: `python -m deixis.training.matcher.run`."""
