"""The tools. Agents read their docstrings and the descriptions of their arguments."""

import shlex
from collections.abc import Callable
from functools import cache, cached_property, partial
from typing import Annotated

from cachetools import LRUCache
from mcp.types import CallToolResult
from pydantic import Field
from xxhash import xxh3_128_digest

from deixis import schemas
from deixis.answer import Answer
from deixis.errors import DeixisError
from deixis.index.contact_sheet import contact_sheet
from deixis.index.core import Index
from deixis.language import parse
from deixis.mcp.replies import MAX_SHOWN, crop_of, crops, drawn, not_shown, reply, shrunk
from deixis.mcp.root import PhotoFile, Root
from deixis.mcp.searching import hits_under
from deixis.model import Model
from deixis.paraphrase.inputs import read_pair
from deixis.vision.scene import Scene

HELD_SCENES = 64
MAX_HITS = 100

PhotoPath = Annotated[str, Field(description="The path of a photo under the root: relative to it, or absolute.")]
Phrase = Annotated[str, Field(description='An English noun phrase, such as "the red mug left of the laptop".')]
Box = Annotated[list[float], Field(min_length=4, max_length=4)]
MinConfidence = Annotated[
    float | None,
    Field(ge=0, le=1, description="Keep only what reaches it; 0 always chooses. By default the model judges."),
]
Draw = Annotated[bool, Field(description="Also give a picture with the boxes drawn on it.")]
Crop = Annotated[bool, Field(description="Also give a close-up of each box, in the order of the result.")]


class Hits(schemas.Schema):
    hits: list[schemas.Hit]
    """Best first; empty when nothing fits. A photo's `image` is a path that every tool accepts."""


class Tools:
    """For one call at a time. The model is loaded when one first needs it, so the handshake waits for no download."""

    def __init__(self, root: Root, load: Callable[[], Model], index: str | None) -> None:
        self._root, self._model = root, cache(load)
        self._location = index or root.folder / ".deixis-index"
        self._scenes: LRUCache[tuple[str, bytes], Scene] = LRUCache(HELD_SCENES)

    def find(
        self,
        image: PhotoPath,
        text: Phrase,
        limit: Annotated[int | None, Field(ge=1, description="The most matches to give; null gives all that fit.")] = 1,
        min_confidence: MinConfidence = None,
        masks: Annotated[bool, Field(description="Give each match its mask, which `draw` shows too.")] = False,
        draw: Draw = False,
        crop: Crop = False,
    ) -> Annotated[CallToolResult, schemas.Matches]:
        """Find the box of what a phrase describes in one photo. No match means that the thing is not there.

        To list or count things, give the singular ("a dog") and a null limit. Further calls on a photo are quick.
        """
        parse(text)
        file = self._root.read(image)
        answer = self._model().find(self._scene(file), text, limit=limit, min_confidence=min_confidence)
        if masks:
            answer = self._model().add_masks(answer, file.open())
        remarks, pictures = _remarks(answer, limit), [drawn(file, [answer.marks()])] if draw else []
        if crop:
            pictures += crops(file, answer.matches)
            remarks += not_shown(len(answer.matches))
        return reply(answer.to_dict(), remarks, pictures)

    def search(
        self,
        text: Annotated[str | None, Field(description='A thing, a scene or an occasion: "a dog on a beach".')] = None,
        like: Annotated[str | None, Field(description="In place of a text, a photo's path: find more like it.")] = None,
        box: Annotated[Box | None, Field(description="The thing in `like`: x1, y1, x2, y2 in pixels.")] = None,
        limit: Annotated[int, Field(ge=1, le=MAX_HITS, description="The most photos to give.")] = 10,
        min_confidence: MinConfidence = None,
        draw: Draw = False,
        crop: Crop = False,
    ) -> Annotated[CallToolResult, Hits]:
        """Find the indexed photos that fit a text, or that are like a photo, best first and each with its best box."""
        example = None if like is None else self._root.read(like).open()
        search = partial(self._index.search, text, min_confidence=min_confidence, like=example, box=box)
        hits, remarks = hits_under(self._root, search, limit)
        if not hits and min_confidence != 0:
            remarks.append("Nothing fits. For the closest photos, set min_confidence to 0.")
        shown = hits[:MAX_SHOWN]
        pictures = [shrunk(contact_sheet(shown))] if draw and hits else []
        if crop:
            pictures += [crop_of(hit.picture(), hit.answer.matches[0], len(hits)) for hit in shown]
        if pictures:
            remarks += not_shown(len(hits))
        return reply({"hits": [hit.to_dict() for hit in hits]}, remarks, pictures)

    def same(
        self,
        image: PhotoPath,
        first: Phrase,
        second: Phrase,
        context: Annotated[
            list[str] | None, Field(min_length=2, max_length=2, description="The caption that each phrase stands in.")
        ] = None,
        draw: Draw = False,
        crop: Crop = False,
    ) -> Annotated[CallToolResult, schemas.Comparison]:
        """Tell whether two phrases name the same thing in one photo, and where each of them is."""
        captions = (context[0], context[1]) if context else None
        read_pair(first, second, captions)
        file = self._root.read(image)
        scene = self._scene(file)
        comparison = self._model().compare(scene, first, second, context=captions)
        pictures = [drawn(file, comparison.marks())] if draw else []
        if crop:
            pictures += crops(file, [match for match in comparison.matches if match])
        return reply(scene.heading() | comparison.to_dict(), [], pictures)

    def _scene(self, file: PhotoFile) -> Scene:
        """Held by content, since photo tools keep a file's size and date on purpose."""
        if (key := (file.name, xxh3_128_digest(file.content))) not in self._scenes:
            self._scenes[key] = self._model().eye.see(file.open())  # `Model.see` would hold on to the bytes
        return self._scenes[key]

    @cached_property
    def _index(self) -> Index:
        index = Index(self._location, self._model)
        if not index.exists():
            command = shlex.join(["deixis", "index", str(self._root.folder), "--index", index.location])
            raise DeixisError(f"{index.location}: holds no index; use find on each photo, or have this run: {command}")
        return index


def _remarks(answer: Answer, limit: int | None) -> list[str]:
    if answer.ambiguous and answer and limit == 1:
        return ["Another object fits about as well. Describe the thing more closely, or raise limit."]
    if not answer and answer.closest:
        reason = f": {answer.trace.reason}" if answer.trace.reason else ""
        return [f"No match{reason}. For the closest candidate, set min_confidence to 0."]
    return []
