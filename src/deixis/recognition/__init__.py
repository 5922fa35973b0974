"""Finds every object that a noun names, once each. The finder then only has to say which of them is meant."""
