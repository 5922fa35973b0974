"""SigLIP 2, the second encoder: it knows actions, clothes and rare words far better than the backbone."""
