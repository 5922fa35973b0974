"""SAM 2, the mask model: it turns a box into the outline of the thing in it."""
