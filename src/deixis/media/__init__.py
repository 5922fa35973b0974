"""Reads what users bring: photos, videos and folders of them."""
