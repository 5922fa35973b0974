"""From labelled data to batches."""
