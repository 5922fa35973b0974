"""The first paper's study: many small networks on the same cases, and their tables."""
