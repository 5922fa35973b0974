"""Trains the verifier: `python -m deixis.training.verification.run`."""
