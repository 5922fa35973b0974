"""English plurals: the regular endings, and a table of exceptions that scripts/plural_table.py takes from `inflect`."""

import json
import re
from collections.abc import Callable, Mapping
from pathlib import Path

from deixis.language.grammar import word_set

TABLE = Path(__file__).with_suffix(".json")
_PLURALS: dict[str, str] = json.loads(TABLE.read_bytes())
_SINGULARS = {plural: singular for singular, plural in _PLURALS.items()}

SINGULARS_IN_S = word_set("""
    jeans pants shorts trousers khakis leggings overalls pajamas glasses sunglasses eyeglasses goggles shades
    scissors shears tongs pliers binoculars headphones clothes stairs lens gas canvas tennis christmas series
    species news mercedes thermos chassis iris trellis capris
""")


def plural_of(noun: str) -> str:
    """A plural stays as it is. Of a compound, such as "wine glass", the last word changes."""
    return _inflected(noun, _PLURALS, _SINGULARS, regular_plural)


def singular_of(noun: str) -> str:
    """A singular stays as it is, and so does a word such as "jeans"."""
    return _inflected(noun, _SINGULARS, _PLURALS, regular_singular)


def _inflected(noun: str, table: Mapping[str, str], inverse: Mapping[str, str], rule: Callable[[str], str]) -> str:
    modifiers, space, head = noun.rpartition(" ")
    return table.get(noun) or modifiers + space + (head if head in inverse else table.get(head) or rule(head))


def regular_plural(word: str) -> str:
    if word.endswith(("ss", "us", "sh", "ch", "x")):
        return word + "es"
    return word if word.endswith("s") else re.sub(r"(?<=[^aeiou])y$", "ie", word) + "s"


def regular_singular(word: str) -> str:
    if word in SINGULARS_IN_S or word.endswith(("ss", "us")) or len(word) < 3:
        return word
    return word[:-3] + "y" if word.endswith("ies") else re.sub(r"(ss|sh|ch|x)es$|s$", r"\1", word)
