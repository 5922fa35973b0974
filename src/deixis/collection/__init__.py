"""Whole folders: index, search and label."""
