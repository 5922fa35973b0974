"""The index of a collection, and search in it."""
