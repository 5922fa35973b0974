"""From a scene and an expression to scored regions, in NumPy around the trained network."""
