"""OWL-ViT, the backbone: it finds the regions, and embeds them and phrases in one space."""

from pathlib import Path

from deixis.encoders import cache
from deixis.encoders.owlvit.spec import FINGERPRINT
from deixis.runtime import Precision


def prepared(precision: Precision, bundle: Path | None = None) -> Path:
    return cache.prepared(f"backbone-{FINGERPRINT}-{precision}", cache.builder("owlvit", precision), bundle)
