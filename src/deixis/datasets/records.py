"""JSON Lines and CSV files as numbered records."""

import csv
import io
import json
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from deixis.datasets.files import Faults, read_text
from deixis.errors import DeixisError

Record = dict[str, Any]

CORNERS = ("x1", "y1", "x2", "y2")
_DELIMITERS = ",;\t|"
_LINES_SEARCHED_FOR_HEADER = 20


def read_records(faults: Faults) -> Iterator[tuple[int, Record]]:
    """Each record with the line that it starts on. Keys are in lower case, with underscores for spaces."""
    path = faults.path
    ending = Path(path.name.lower().removesuffix(".gz")).suffix
    if ending in {".csv", ".tsv"}:
        return _csv_records(path, faults)
    if ending in {".jsonl", ".ndjson", ".json"}:
        return _json_records(path, faults)
    raise DeixisError(
        f"{path}: not a known kind of data; give a .jsonl, .csv or COCO .json file, or a benchmark's folder."
    )


def is_label_table(columns: Collection[str]) -> bool:
    """Whether these are the columns that `deixis label` writes, with a class and a box in each row."""
    return {"image", "label", *CORNERS} <= {*columns} and "text" not in columns


def _column_name(written: str) -> str:
    return re.sub(r"[\s-]+", "_", written.strip().lower())


def _json_records(path: Path, faults: Faults) -> Iterator[tuple[int, Record]]:
    # Not splitlines(): it also breaks at characters that JSON allows inside a string.
    for number, line in enumerate(read_text(path).split("\n"), start=1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
        except json.JSONDecodeError as error:
            cause = f"not valid JSON at column {error.colno} ({error.msg}); write one whole object on each line"
            faults.add(f"line {number}", cause)
            if line.strip() in ("{", "["):  # one document over many lines: every line would be named
                return
            continue
        except (ValueError, RecursionError):
            faults.add(f"line {number}", "holds an endless number or too many brackets; write one plain object")
            continue
        if isinstance(record, dict):
            yield number, {_column_name(key): value for key, value in record.items()}
        else:
            faults.add(f"line {number}", "not a JSON object; write one {...} on each line")


def _csv_records(path: Path, faults: Faults) -> Iterator[tuple[int, Record]]:
    lines = io.StringIO(read_text(path)).readlines()
    header_line, delimiter, columns = _find_header(path, lines)
    reader = csv.reader(lines[header_line:], delimiter=delimiter, skipinitialspace=True, strict=True)
    number = header_line + 1
    try:
        for cells in reader:
            # A repeated header is what joining two files leaves behind.
            if any(map(str.strip, cells)) and list(map(_column_name, cells)) != columns:
                if len(cells) < len(columns) or any(map(str.strip, cells[len(columns) :])):
                    faults.add(
                        f"line {number}",
                        f"{len(cells)} cells under {len(columns)} columns; give "
                        f"every column a cell, and put quotes around a cell that holds {delimiter!r}",
                    )
                else:
                    yield number, dict(zip(columns, cells, strict=False))
            number = header_line + reader.line_num + 1
    except csv.Error as error:
        faults.add(f"line {number}", f"not valid CSV ({error}); check its quotes")


def _find_header(path: Path, lines: list[str]) -> tuple[int, str, list[str]]:
    """The header's line number, delimiter and names.

    csv.Sniffer is of no use here: the commas inside the boxes mislead it.
    """
    for number, line in enumerate(lines[:_LINES_SEARCHED_FOR_HEADER], start=1):
        for delimiter in _DELIMITERS:
            columns = [_column_name(cell.strip().strip('"')) for cell in line.split(delimiter)]
            if not ("text" in columns or is_label_table(columns)) or len(columns) == 1:
                continue
            for name in columns:
                if name and columns.count(name) > 1:
                    raise DeixisError(f"{path}, line {number}: two columns are named {name}; rename one.")
            return number, delimiter, columns
    raise DeixisError(f"{path}: no column is named text; start with a header row of image, text and box.")
