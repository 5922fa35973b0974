"""Labels a folder, and writes the labels as a dataset."""
