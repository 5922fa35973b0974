"""Each kind of work has its own threads and its own bounded queue, so that no kind waits behind another."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from starlette.exceptions import HTTPException

RETRY_SECONDS = 1
STALLED_SECONDS = 2
POLL_SECONDS = 0.05

Result = TypeVar("Result")


class Slots:
    """Lets in a fixed number of requests at a time. Only the event loop may use it."""

    def __init__(self, what: str, count: int) -> None:
        self.what, self.count, self.taken = what, count, 0

    def __enter__(self) -> None:
        if self.taken >= self.count:
            message = f"the server is busy with {self.count} {self.what}; try again in a moment."
            raise HTTPException(503, message, {"Retry-After": str(RETRY_SECONDS)})
        self.taken += 1

    def __exit__(self, *_: object) -> None:
        self.taken -= 1


class UploadSlots(Slots):
    """When all are taken, an upload that has stalled loses its slot to a new one."""

    def __init__(self, what: str, count: int) -> None:
        super().__init__(what, count)
        self.awaited: dict[asyncio.Timeout, float] = {}
        """For each upload whose next bytes are awaited: its timeout, and when it last advanced, in the loop's time."""

    async def make_room(self) -> None:
        """Waits just long enough to tell whether one of the uploads that are still arriving has stalled."""
        clock = asyncio.get_running_loop().time
        end = clock() + STALLED_SECONDS + 2 * POLL_SECONDS
        while self.taken >= self.count and self.awaited:
            slowest = min(self.awaited, key=self.awaited.__getitem__)
            if clock() - self.awaited[slowest] >= STALLED_SECONDS and not slowest.expired():
                slowest.reschedule(clock())
            elif clock() > end:
                return
            await asyncio.sleep(POLL_SECONDS)


class WorkerPool:
    def __init__(self, what: str, *, threads: int, slots: int) -> None:
        self.slots = Slots(what, slots)
        self._threads = ThreadPoolExecutor(threads, f"deixis {what}")

    async def run(self, work: Callable[[], Result]) -> Result:
        with self.slots:
            return await asyncio.get_running_loop().run_in_executor(self._threads, work)
