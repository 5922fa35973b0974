"""Settings files: TOML, which may build on a named configuration."""

import json
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from deixis.errors import DeixisError

NAMED = {path.stem: path for path in (Path(__file__).parent / "configurations").glob("*.toml")}

Table = dict[str, Any]


@contextmanager
def blaming(config: Path | None, page: str) -> Iterator[None]:
    """Whatever goes wrong inside is the file's fault. `page` of the manual lists its keys."""
    try:
        yield
    except (OSError, ValueError, TypeError, ImportError) as error:
        raise DeixisError(f"{config}: unusable settings ({error}); see docs/{page}.md for the keys.") from error


def read_table(config: Path | None) -> Table:
    """A name stands for its configuration, unless a file has that name."""
    if config is None:
        return {}
    path = config if config.is_file() else NAMED.get(str(config), config)
    table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    if (base := table.pop("base", "shipped")) not in NAMED:
        raise ValueError(f"base is {base!r}, not one of {', '.join(sorted(NAMED))}")
    return layered(tomllib.loads(NAMED[base].read_text(encoding="utf-8")), table)


def layered(*tables: Table) -> Table:
    """A later table's keys win, within sub-tables too."""
    joined: Table = {}
    for table in tables:
        for key, value in table.items():
            joined[key] = joined[key] | value if isinstance(joined.get(key), dict) else value
    return joined


def check_types(settings: Any) -> None:
    """Holds a dataclass to its annotations. Its values stay as they were written, since stored runs compare them."""
    try:
        TypeAdapter(type(settings)).validate_json(json.dumps(asdict(settings)), strict=True)
    except ValidationError as error:
        first = error.errors()[0]
        raise ValueError(f"{'.'.join(map(str, first['loc']))} is {first['input']!r}: {first['msg'].lower()}") from error
