"""From boxes to masks: where a scene's pixels come from, and how the mask model is run on them."""
