"""One thing that is being followed: where it is, how it moves, and what it looks like."""

from copy import deepcopy
from typing import NamedTuple

import numpy as np

from deixis.boxes import area, centre, sides
from deixis.tracking.appearance import Appearance
from deixis.tracking.correlation import CorrelationFilter, Fit, Pyramid, Window
from deixis.tracking.geometry import grown, overlap

# Scores of the pixels: to stay visible, to do so without a region, to come back, and to need no scene.
VISIBLE, UNCONFIRMED, SURE, STEADY = 0.35, 0.58, 0.72, 0.78
POOR, CLEAR = 0.55, 0.8  # similarities of a region
COASTING = 45  # frames for which a hidden thing is expected to keep its course
IN_FRAME, SHRUNK, WHOLE = 0.2, 0.6, 0.9  # shares of a box's area
SETTLED = 0.75  # an IoU
SMALLEST = 4  # pixels a side
REACH, CROWDED_REACH = 0.9, 0.45  # of the box's sides
RATE, MOST_RATE = 0.06, 0.7  # of learning the pixels
AGILITY, CROWDED_AGILITY = 0.3, 0.1  # the rates of learning the velocity
# Shares of the frame's longer side: how loose a region may be, and the sizes over which it comes to beat the filter.
SLACK, SMALL, LARGE = 0.025, 0.125, 0.2


class Identity(NamedTuple):
    track_id: int
    label: str
    confidence: float


class _ClearView(NamedTuple):
    age: int
    box: np.ndarray
    velocity: np.ndarray
    filter: CorrelationFilter


class Target:
    """Without an identity, it is a look-alike that is followed only so that it is not taken for another."""

    box: np.ndarray
    _velocity: np.ndarray  # pixels a frame
    _last_centre: np.ndarray
    _filter: CorrelationFilter
    _window: Window | None  # this frame's, if it is visible
    _clear: _ClearView
    _unclear_for: int  # frames in which it was visible

    def __init__(self, frame: Pyramid, box: np.ndarray, region: np.ndarray, appearance: np.ndarray) -> None:
        """The box keeps its place relative to the scene's `region`, so one around a torso does not grow legs."""
        self.identity: Identity | None = None
        self.appearance = Appearance(appearance)
        self.hidden_for = self.crowded_for = self._age = 0  # frames
        self.missed, self.similarity = 0, 1.0
        """How many scenes in a row had no region for it, and how like it the last scene's was."""
        self._is_confirmed = False
        self.is_settled = True
        """Whether the last scene left its box about as it was."""
        self.is_proposed = False
        """Whether it fitted the description when that was last asked."""
        self.expected = box
        """Where its motion alone puts it in this frame."""
        self._framing = (box - region) / np.tile(sides(region), 2)
        self._restart(frame, box)
        self._note_clear_view()

    @property
    def is_visible(self) -> bool:
        return not self.hidden_for

    @property
    def is_near(self) -> bool:
        """Whether its place is known, if only roughly."""
        return self.hidden_for <= COASTING

    @property
    def score(self) -> float:
        return (self.fit.shape + min(self.fit.colour, 1)) / 2

    @property
    def has_shrunk(self) -> bool:
        return self._share_left < SHRUNK

    def may_be(self, hidden: "Target") -> bool:
        """Whether this is a look-alike that appeared only after the other was hidden."""
        return not self.identity and bool(hidden.identity) and self._age < hidden.hidden_for

    def framed(self, regions: np.ndarray) -> np.ndarray:
        return regions + self._framing * np.tile(sides(regions), 2)

    def trim(self, frame: Pyramid) -> None:
        """For a box that is itself a region."""
        self._restart(frame, self._trimmed(frame, self.box))
        self._note_clear_view()

    def advance(self) -> None:
        """On to the next frame."""
        self._learn()
        self._age += 1
        self._unclear_for += self.is_visible
        self.hidden_for += not self.is_visible
        self.expected = self.box = self.box + np.tile(self._velocity * self.is_near, 2)
        self._window, self._is_confirmed, self._rate = None, False, RATE

    def follow(self, frame: Pyramid) -> None:
        """Finds it near where it is expected, or hides it."""
        if self.is_near and _share_in(frame, self.box) >= IN_FRAME:
            box = self._filter.locate(frame, self.box, CROWDED_REACH if self.crowded_for else REACH)
            if self.identity and self.is_visible and not self.crowded_for:
                box, window = self._filter.resized(frame, box, 1 if self._age % 2 else -1)
            else:
                window = frame.window(box)
            self.fit = self._filter.fit(window)
            needed = SURE if self.hidden_for else UNCONFIRMED if self.missed else VISIBLE
            if self.score >= needed and _share_in(frame, box) >= IN_FRAME:
                self.box, self._window, self.hidden_for = _at_least(box), window, 0
                return
        self.hide()

    def hide(self) -> None:
        """What slid behind something has shrunk and slowed on the way, so it goes on from its last clear view."""
        if self.is_visible:
            self.box, self.hidden_for = self.expected, 1
            if self.has_shrunk:
                age, box, self._velocity, clear_filter = self._clear
                self.box, self._filter = box + np.tile(self._velocity * (self._age - age), 2), deepcopy(clear_filter)

    def count_miss(self) -> None:
        """If the scene has not confirmed it. A small thing often has no region, so clear pixels outweigh that."""
        if not self._is_confirmed:
            self.missed, self.similarity = self.missed + 1, 0
            if self.score < UNCONFIRMED or self.has_shrunk:
                self.hide()

    def confirm(self, frame: Pyramid, region: np.ndarray, appearance: np.ndarray, is_in_place: bool) -> None:
        """A small thing's regions are rough, so it keeps mostly to its pixels, and to its size."""
        before, box = self.box, self.framed(region)
        is_emerging = self.has_shrunk and area(box) > area(before)
        box, trust = (box, 1.0) if is_emerging else (self._trimmed(frame, box), self._trust(frame))
        self.similarity = self.appearance.similarity(appearance[None])[0]
        if is_in_place and self.is_visible:
            gain = trust * np.interp(self.similarity, (POOR, CLEAR), (0.4, 0.9))
            self._correct(frame, before + gain * (box - before), gain)
        elif is_in_place:
            self._correct(frame, grown(box, (1 - trust) * (sides(before) - sides(box))), 1)
        else:
            self._restart(frame, box)
        self.hidden_for, self.missed, self._is_confirmed = 0, 0, True
        self.is_settled = is_in_place and overlap(before, self.box) > SETTLED and not self.has_shrunk
        if not self.crowded_for:
            self.appearance.note_own(appearance)
            if self.similarity >= CLEAR and self.is_settled and self._share_left > WHOLE:
                self._note_clear_view()

    @property
    def _share_left(self) -> float:
        """Of its area at a recent clear view."""
        return float(area(self.box) / area(self._clear.box)) if self._unclear_for <= COASTING else 1

    def _trust(self, frame: Pyramid) -> float:
        """In its regions, which grows with its size."""
        size = max(area(self.box), area(self._clear.box)) ** 0.5 / frame.size.max()
        return float(np.interp(size, (SMALL, LARGE), (0.05, 1)))

    def _trimmed(self, frame: Pyramid, box: np.ndarray) -> np.ndarray:
        """The regions of small things are loose."""
        slack = SLACK * frame.size.max() * (1 - self._trust(frame))
        return box + (self._filter.trimmed(frame.window(box), box) - box).clip(-slack, slack)

    def _note_clear_view(self) -> None:
        self._clear = _ClearView(self._age, self.box, self._velocity, deepcopy(self._filter))
        self._unclear_for = 0

    def _learn(self) -> None:
        """Nothing is learnt from pixels that may be another thing's."""
        if self.is_visible and self._window:
            if self._is_confirmed or self.score >= UNCONFIRMED:
                self._filter.learn(self._window, self._rate)
            agility = max(CROWDED_AGILITY if self.crowded_for else AGILITY, 1 / max(self._age, 1))
            self._velocity = self._velocity + agility * (centre(self.box) - self._last_centre - self._velocity)
            if self._age == 1:  # the first view knew no motion
                self._note_clear_view()
        self._last_centre = centre(self.box)

    def _correct(self, frame: Pyramid, box: np.ndarray, gain: float) -> None:
        """The worse the pixels fitted, the faster the new ones are learnt. A correction is no motion."""
        self._last_centre = self._last_centre + centre(box) - centre(self.box)
        self.box, self._rate = _at_least(box), max(gain * min(1.5 * (1 - self.score), MOST_RATE), RATE)
        self._window = frame.window(self.box)

    def _restart(self, frame: Pyramid, box: np.ndarray) -> None:
        self.box, self._last_centre, self._velocity = _at_least(box), centre(box), np.zeros(2)
        self._window = frame.window(self.box)
        self._filter, self.fit, self._rate = CorrelationFilter(self._window), Fit(1, 1), RATE


def _at_least(box: np.ndarray) -> np.ndarray:
    return grown(box, np.maximum(SMALLEST - sides(box), 0))


def _share_in(frame: Pyramid, box: np.ndarray) -> float:
    return float(area(box.clip(0, np.tile(frame.size, 2))) / area(box))
