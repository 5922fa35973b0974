"""A person's decisions on the boxes of a label run, and their way back into its export."""
