"""Decides which frames are seen in full."""

USUAL_RATE = 24  # frames a second, in which the rest are counted
LONGEST_GAP, SHORTEST_GAP = 8, 2  # from one scene to the next
COST, MOST_SAVED = 3.5, 14  # the frames that pay for a scene, and how many may be saved up for hard moments
ASKING_GAP = 12  # from one search for the description to the next, while other things are being followed


class Pace:
    """A scene comes early while the tracker is in doubt, but on average no more often than `COST` allows."""

    def __init__(self) -> None:
        self._saved, self._unseen, self._unasked = float(MOST_SAVED), 0.0, 0.0
        self._seconds: float | None = None

    def advance(self, seconds: float | None) -> None:
        """In a video with few frames a second, each counts as several."""
        frames = max((seconds - self._seconds) * USUAL_RATE, 1) if seconds and self._seconds is not None else 1
        self._saved = min(self._saved + frames, MOST_SAVED)
        self._unseen, self._unasked, self._seconds = self._unseen + frames, self._unasked + frames, seconds

    def should_ask(self, is_following: bool) -> bool:
        return self._unasked >= (ASKING_GAP if is_following else LONGEST_GAP)

    def should_see(self, is_in_doubt: bool) -> bool:
        return self._unseen >= (SHORTEST_GAP if is_in_doubt and self._saved >= COST else LONGEST_GAP)

    def note_scene(self, *, has_asked: bool) -> None:
        """Asking needs the second encoder too, which doubles the cost."""
        self._saved, self._unseen = max(self._saved - COST * (1 + has_asked), -COST), 0
        self._unasked *= not has_asked
