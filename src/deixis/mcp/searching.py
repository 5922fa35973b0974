"""Of an index's hits, those that an agent may see."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from deixis.errors import DeixisError
from deixis.index.hit import Hit
from deixis.mcp.root import Root

MAX_DEPTH = 1000  # hits of the whole index, each of which costs a run of the finder


def hits_under(root: Root, search: Callable[[int], list[Hit]], limit: int) -> tuple[list[Hit], list[str]]:
    """The best hits whose files are under the root and unchanged, named from the root, and remarks on the others.

    `search` takes a limit. It is asked for more and more, since those that are left out take up places.
    """
    kept: dict[tuple[str, int | None], Hit] = {}
    faults: dict[str, str] = {}
    depth = limit
    while True:
        found = search(depth)
        kept.clear()
        for hit in found:
            if len(kept) == limit or (name := root.name_of(hit.path)) is None or name in faults:
                continue
            try:
                hit.picture(1)  # the smallest copy, for the check that the file is the one that was indexed
            except DeixisError as error:
                faults[name] = str(error).replace(str(hit.path), name)
            else:
                kept.setdefault((name, hit.frame), _named(hit, name))
        is_complete = len(kept) == limit or len(found) < depth
        if is_complete or depth == MAX_DEPTH:
            break
        depth = min(4 * depth, MAX_DEPTH)
    remarks = [f"Left out {len(faults)} of the files that fit. {next(iter(faults.values()))}"] if faults else []
    if not is_complete:
        remarks.append("More photos may fit; to find them all, ask the user for a new index of the root alone.")
    return list(kept.values()), remarks


def _named(hit: Hit, name: str) -> Hit:
    return replace(hit, path=Path(name), answer=replace(hit.answer, scene=replace(hit.answer.scene, name=name)))
