"""From files to the rows of an index. A cluster's workers run this, so it imports no database."""

from collections.abc import Generator, Iterable
from pathlib import Path
from typing import Any

from deixis.collection.encoding import encode_files
from deixis.index.schema import file_columns, to_row
from deixis.media.folders import File, Skipped
from deixis.model import Model

Outcome = tuple[str, dict[str, Any]] | Skipped  # a file's path with one of its rows, or why it has none


def rows_of(
    model: Model, files: Iterable[File], *, folder: Path, every: float | dict[str, float], linked: bool
) -> Generator[Outcome, None, None]:
    ordinal, columns = 0, {}
    for item in encode_files(model, files, folder=folder, every=every):
        if isinstance(item, Skipped):
            ordinal = 0
            yield item
            continue
        path = item.file.path
        if not ordinal:
            columns = file_columns(folder / path, item.file.digest, linked)
        yield path, to_row(folder, item, ordinal, every.get(path) if isinstance(every, dict) else every) | columns
        ordinal = 0 if item.last else ordinal + 1
