"""Tracks in the forms that other tools read. Each writer takes the frames as they come, and holds none in memory."""

import json
import re
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import groupby
from xml.sax.saxutils import escape, quoteattr

from deixis.tracking.results import TrackedFrame

NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def json_lines(frames: Iterable[TrackedFrame]) -> Iterator[str]:
    return (json.dumps(frame.to_dict()) for frame in frames)


def mot_lines(frames: Iterable[TrackedFrame]) -> Iterator[str]:
    """MOTChallenge's CSV: it has no header, counts frames from 1, and ends with a position in space that is unused."""
    for frame in frames:
        for match in frame.matches:
            x1, y1, x2, y2 = match.xyxy
            box = f"{x1:.2f},{y1:.2f},{x2 - x1:.2f},{y2 - y1:.2f}"
            yield f"{frame.frame + 1},{match.track_id},{box},{match.confidence:.4f},-1,-1,-1"


def cvat_lines(frames: Iterable[TrackedFrame]) -> Iterator[str]:
    """CVAT for video 1.1. It lists the boxes by track, so they are sorted in a temporary database."""
    with closing(sqlite3.connect("")) as database:
        database.execute("CREATE TABLE boxes (id, label, frame, outside, x1, y1, x2, y2)")
        last: TrackedFrame | None = None
        for frame in frames:
            # CVAT shows a track until a box says that it is outside.
            present = {match.track_id for match in frame.matches}
            gone = [match for match in (last.matches if last else ()) if match.track_id not in present]
            rows = [
                (each.track_id, NOT_XML.sub("\ufffd", each.label), frame.frame, each in gone, *each.xyxy)
                for each in (*frame.matches, *gone)
            ]
            database.executemany("INSERT INTO boxes VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)
            last = frame
        if last is None:
            return
        yield '<?xml version="1.0" encoding="utf-8"?>\n<annotations>\n  <version>1.1</version>'
        yield from _cvat_meta(last, [label for (label,) in database.execute("SELECT DISTINCT label FROM boxes")])
        ordered = database.execute("SELECT * FROM boxes ORDER BY id, frame")
        for (track_id, label), boxes in groupby(ordered, lambda row: row[:2]):
            yield f'  <track id="{track_id}" label={quoteattr(label)} source="auto">'
            for _, _, number, outside, x1, y1, x2, y2 in boxes:
                state = f'frame="{number}" keyframe="1" outside="{outside}" occluded="0"'
                yield f'    <box {state} xtl="{x1:.2f}" ytl="{y1:.2f}" xbr="{x2:.2f}" ybr="{y2:.2f}" z_order="0"/>'
            yield "  </track>"
        yield "</annotations>"


def _cvat_meta(last: TrackedFrame, labels: Iterable[str]) -> Iterator[str]:
    yield f"  <meta>\n    <task>\n      <size>{last.frame + 1}</size>\n      <mode>interpolation</mode>"
    yield f"      <start_frame>0</start_frame>\n      <stop_frame>{last.frame}</stop_frame>\n      <labels>"
    yield from (f"        <label><name>{escape(label)}</name><attributes/></label>" for label in labels)
    yield "      </labels>"
    yield f"      <original_size><width>{last.width}</width><height>{last.height}</height></original_size>"
    yield "    </task>\n  </meta>"


FORMATS = {"jsonl": json_lines, "mot": mot_lines, "cvat": cvat_lines}
SUFFIXES = {".jsonl": "jsonl", ".json": "jsonl", ".csv": "mot", ".txt": "mot", ".xml": "cvat"}
