"""Checks each part of a description against the finder's candidates, with the second encoder."""
