"""A finished label run, in the forms that other tools read."""
