"""What lets an edge keep up with a camera: dropping old frames, and not asking the same again."""

import asyncio
import time
from collections.abc import Awaitable, Callable

from placebits_edge.steps import Request
from placebits_proto import services_pb2 as pb

REUSE_S = 10.0  # so that a camera on a tripod still hears of a new index
REMEMBERED_QUERIES = 4  # one frame's, with its refinements


class NewestFrame:
    """Reads a stream as fast as it comes, and keeps only the last message that is not yet taken."""

    def __init__(self, read: Callable[[], Awaitable[bytes | None]]) -> None:
        self._read, self._news = read, asyncio.Event()
        self._newest: tuple[int, bytes] | None = None
        self.reading = asyncio.create_task(self._read_all())
        self.reading.add_done_callback(lambda _: self._news.set())

    async def take(self) -> tuple[int, bytes] | None:
        """A frame with its number, or None when there will be no more."""
        while not (self._newest or self.reading.done()):
            self._news.clear()
            await self._news.wait()
        frame, self._newest = self._newest, None
        if frame is None:
            await self.reading  # to raise whatever ended it
        return frame

    async def _read_all(self) -> None:
        number = 0
        while (data := await self._read()) is not None:
            self._newest, number = (number, data), number + 1
            self._news.set()


class RecentAnswers:
    """Stands between one stream and the cloud, and answers a query that was only just asked."""

    def __init__(self, call: Callable[[Request], Awaitable[object]]) -> None:
        self._call = call
        self._recent: dict[bytes, tuple[float, object]] = {}
        self.searches = self.sent_bits = 0  # that did go to the cloud

    async def call(self, request: Request) -> object:
        if not isinstance(request, pb.SearchRequest):
            self._recent.clear()  # a download follows a stale answer, which must not be repeated
            return await self._call(request)
        key, now = request.SerializeToString(), time.monotonic()
        if key in self._recent and now - self._recent[key][0] < REUSE_S:
            return self._recent[key][1]
        response = await self._call(request)
        self.searches += 1
        self.sent_bits += 8 * (len(request.payload) + len(request.layout))
        self._recent[key] = now, response
        if len(self._recent) > REMEMBERED_QUERIES:
            del self._recent[next(iter(self._recent))]
        return response
