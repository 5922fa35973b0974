"""Follow things through a video: a correlation filter on every frame, and a scene only now and then."""
