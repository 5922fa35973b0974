"""Joins the model to the tracker: the description chooses things, and the tracker keeps them."""

from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from deixis.encoders.groups import BASE_GROUPS
from deixis.language import parse
from deixis.tracking.pace import Pace
from deixis.tracking.results import TrackedMatch
from deixis.tracking.target import Target
from deixis.tracking.tracker import Tracker
from deixis.vision.scene import Scene

if TYPE_CHECKING:
    from deixis.model import Model

CONVINCING = 0.6  # a confidence


class Follower:
    """Without a text, it follows only the boxes that it is given."""

    def __init__(
        self, model: "Model", text: str | None = None, limit: int | None = None, min_confidence: float | None = None
    ) -> None:
        self._model, self._text, self._limit, self._min_confidence = model, text, limit, min_confidence
        # Only the description needs the second encoder.
        self._plain_model = model.seeing(model.eye.quality, BASE_GROUPS) or model
        self._tracker, self._pace = Tracker(), Pace()
        self._proposed: list[Target] = []

    def matches(self, image: Image.Image, seconds: float | None, box: np.ndarray | None = None) -> list[TrackedMatch]:
        """For each frame in turn. `box` is a thing to follow from here on."""
        tracker = self._tracker
        is_cut = tracker.follow(image)
        self._pace.advance(seconds)
        if box is not None:
            self._see(image)
            (target,) = tracker.place(box[None], is_exact=True)
            tracker.name(target, self._noun() or tracker.label_at(box), 1.0)
        if self._text and self._has_room and (is_cut or self._pace.should_ask(bool(tracker.named))):
            self._choose(self._text, self._see(image, for_text=True), is_cut)
        elif tracker.named and self._pace.should_see(tracker.is_in_doubt):
            self._see(image)
        return [
            TrackedMatch(tuple(target.box.clip(0, image.size * 2).tolist()), confidence, label, track_id=track_id)
            for (track_id, label, confidence), target in tracker.named.items()
            if target.is_visible
        ]

    def identify(self, image: Image.Image, seconds: float | None, boxes: np.ndarray) -> list[int]:
        """In place of `matches`, for a frame whose things are known: the id of each."""
        self._tracker.follow(image)
        self._pace.advance(seconds)
        self._see(image)
        return [self._tracker.name(target, "", 1.0).track_id for target in self._tracker.place(boxes)]

    @property
    def _has_room(self) -> bool:
        return self._limit is None or len(self._tracker.named) < self._limit

    def _see(self, image: Image.Image, *, for_text: bool = False) -> Scene:
        scene = (self._model if for_text else self._plain_model).see(image)
        self._pace.note_scene(has_asked=for_text)
        self._tracker.correct(scene)
        return scene

    def _choose(self, text: str, scene: Scene, is_cut: bool) -> None:
        """A choice lasts, and asking again and again invites a false alarm. So a doubtful newcomer must fit twice."""
        tracker = self._tracker
        found = self._model.find(scene, text, limit=self._limit, min_confidence=self._min_confidence).matches
        targets = tracker.place(np.reshape([each.xyxy for each in found], (-1, 4)))
        may_be_back = not all(each.is_visible for each in tracker.named.values())  # and not yet be known again
        for match, target in zip(found, targets, strict=True):
            is_convincing = match.confidence >= CONVINCING or self._min_confidence is not None
            if self._has_room and (is_cut or target.is_proposed or (is_convincing and not may_be_back)):
                tracker.name(target, match.label, match.confidence)
        for target in self._proposed:
            target.is_proposed = False
        for target in targets:
            target.is_proposed = True
        self._proposed = targets

    def _noun(self) -> str | None:
        expression = parse(self._text) if self._text else None
        return expression.noun(expression.subject) if expression else None
