"""An ML backend for Label Studio: someone labelling types a phrase, and gets a box or a mask."""
