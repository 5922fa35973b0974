"""Fits how a search ranks the photos that have the second encoder's features."""
