"""A class file: the phrases that each class name stands for, and how labelling treats the class."""

import re
import tomllib
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from deixis.datasets.files import read_text
from deixis.errors import DeixisError, check_limit, check_threshold
from deixis.language import parse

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


def class_specs(
    texts: Iterable[str], file: Path | None, limit: int | None, threshold: float | None
) -> list[ObjectClass]:
    """What a label run looks for: the file's classes, then each text. `limit` and `threshold` are defaults."""
    if isinstance(texts, str):
        raise DeixisError("texts is one string; give a list of them.")
    check_limit("limit", limit)
    check_threshold("min_confidence", threshold)
    classes = [] if file is None else read_class_file(file)
    for each in classes:
        try:
            for phrase in each.phrases:
                parse(phrase)
        except DeixisError as error:
            raise DeixisError(f"{file}, class {each.name!r}: {error}") from error
    names = [" ".join(parse(text).text.split()) for text in texts]
    classes += [ObjectClass(name, (name,)) for name in names]
    if not classes:
        raise DeixisError("there is nothing to look for; give a text, or a class file with --classes.")
    for name, count in Counter(each.name for each in classes).items():
        if count > 1 or not (name.strip() and name.isprintable()):
            cause = "is given twice; give it once" if count > 1 else "is no printable name; choose another"
            raise DeixisError(f"the class {name!r} {cause}.")
    return [
        replace(each, limit=each.limit or limit, threshold=threshold if each.threshold is None else each.threshold)
        for each in classes
    ]


def spoken(name: str) -> str:
    """ "Hard_hat" becomes "hard hat"."""
    return " ".join(name.replace("_", " ").lower().split())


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
