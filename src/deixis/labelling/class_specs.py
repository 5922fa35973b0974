"""The classes that a label run looks for."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from deixis.datasets.classes import ObjectClass, check_limit, check_threshold, read_class_file
from deixis.errors import DeixisError
from deixis.language import parse


def class_specs(
    texts: Iterable[str], file: Path | None, limit: int | None, threshold: float | None
) -> list[ObjectClass]:
    """The file's classes, then one for each text. `limit` and `threshold` serve those without their own."""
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
