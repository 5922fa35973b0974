"""A mask, held compactly, and the forms that it takes: an array, run lengths, polygons and a cut-out."""
