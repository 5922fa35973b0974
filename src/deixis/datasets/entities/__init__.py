"""Flickr30k Entities (Plummer et al. 2017) in its native layout."""

from deixis.datasets.entities.captions import Caption, Mention, read_captions
from deixis.datasets.entities.reader import read_entities, read_phrases

__all__ = ["Caption", "Mention", "read_captions", "read_entities", "read_phrases"]
