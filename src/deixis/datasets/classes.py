"""A class file: the phrases that each class name stands for, and how labelling treats the class."""

import re
import tomllib
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from pathlib import Path
from typing import Any

from deixis.datasets.files import read_text
from deixis.errors import DeixisError

FORM = 'write each class as a table, such as [helmet], then phrases = ["a hard hat"]'
KEYS = ("phrases", "limit", "threshold", "group")
TOML_LINE = re.compile(r"\[|.*=")
# A table's cells, an id, a bullet, YAML or JSON. Taken for names, they would give wrong classes without a word.
MORE_THAN_A_NAME = re.compile(r'.*([,;:|\t{}"]|\s#)|[-*\u2022]\s|\d+[.)]\s|[01]\s|\d+$')


@dataclass(frozen=True)
class ObjectClass:
    name: str
    phrases: tuple[str, ...]
    limit: int | None = None
    """The most boxes in one photo."""
    threshold: float | None = None
    """The confidence that a box needs. Without it, the model judges what is there."""
    group: str | None = None
    """The classes of a group never share a box."""


def read_class_file(path: Path) -> list[ObjectClass]:
    """TOML, or a name on each line, in the file's order. A class without `phrases` stands for its own name."""
    text = read_text(path)
    numbered = enumerate(map(str.strip, text.split("\n")), 1)
    lines = {number: line for number, line in numbered if line and not line.startswith("#")}
    is_toml = ".toml" in path.name.lower() or any(map(TOML_LINE.match, lines.values()))
    tables = _toml(path, text) if is_toml else _names(path, lines)
    if not tables:
        raise DeixisError(f"{path}: names no class; give a name on each line, or {FORM}.")
    classes = [_object_class(path, name, table) for name, table in tables.items()]
    members = Counter(each.group for each in classes)
    if alone := next((each for each in classes if each.group and members[each.group] == 1), None):
        raise DeixisError(
            f"{path}: {alone.name!r} is alone in the group {alone.group!r}; "
            "give the classes that exclude it the same group, spelled the same way."
        )
    return classes


def read_classes(path: Path) -> dict[str, tuple[str, ...]]:
    """Each name's phrases, which are all that training needs."""
    return {each.name: each.phrases for each in read_class_file(path)}


def spoken(name: str) -> str:
    """ "Hard_hat" becomes "hard hat"."""
    return " ".join(name.replace("_", " ").lower().split())


def check_limit(what: str, limit: object) -> None:
    if limit is not None and (isinstance(limit, bool) or not isinstance(limit, Integral) or int(limit) < 1):
        raise DeixisError(f"{what} is {limit!r}; give a whole number from 1, or leave it out.")


def check_threshold(what: str, chance: object) -> None:
    if chance is not None and (isinstance(chance, bool) or not isinstance(chance, Real) or not 0 <= float(chance) <= 1):
        raise DeixisError(f"{what} is {chance!r}; give a number from 0 to 1, such as 0.4, or leave it out.")


def _toml(path: Path, text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise DeixisError(f"{path}: not valid TOML ({error}); {FORM}, or list the names in a .txt file.") from error


def _names(path: Path, lines: Mapping[int, str]) -> dict[str, Any]:
    tables: dict[str, Any] = {}
    for number, line in lines.items():
        name = " ".join(line.split())
        if MORE_THAN_A_NAME.match(line) or not name.isprintable():
            raise DeixisError(f"{path}, line {number}: {line[:60]!r} is not a plain name; give one name on each line.")
        if name in tables:
            raise DeixisError(f"{path}, line {number}: the class {name!r} is given twice; give it once.")
        tables[name] = {}
    return tables


def _object_class(path: Path, name: str, table: Any) -> ObjectClass:
    if not isinstance(table, dict):
        raise DeixisError(f"{path}: {name!r} is not a table; {FORM}.")
    if unknown := table.keys() - KEYS:
        raise DeixisError(
            f"{path}: {name!r} is not a table with phrases, limit, threshold and group alone, "
            f"since it has {min(unknown)!r}; {FORM}."
        )
    given = table.get("phrases", spoken(name))
    phrases = given if isinstance(given, list) else [given]
    if not phrases or not all(isinstance(phrase, str) and phrase.strip() for phrase in phrases):
        raise DeixisError(f"{path}: the phrases of {name!r} are {given!r}; {FORM}.")
    limit, threshold, group = map(table.get, KEYS[1:])
    check_limit(f"{path}: the limit of {name!r}", limit)
    check_threshold(f"{path}: the threshold of {name!r}", threshold)
    if group is not None and not (isinstance(group, str) and group):
        raise DeixisError(f'{path}: the group of {name!r} is {group!r}; give a name in quotes, such as "headwear".')
    return ObjectClass(name, tuple(" ".join(phrase.split()) for phrase in phrases), limit, threshold, group)
