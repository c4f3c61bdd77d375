"""The cloud's gRPC methods. `Cloud` answers; this decides when, and on which thread.

A compact query is answered on the spot, since queueing or refusing it would cost more than the
search. A batch takes its turn and pauses often for other calls. A query that brings a photo or a
layout takes its turn on a second thread.
"""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from typing import cast

from google.protobuf.message import Message

from placebits_cloud.cloud import Cloud
from placebits_cloud.index.store import DamagedIndexError
from placebits_cloud.service.live_index import LiveIndex
from placebits_core.errors import MalformedQueryError
from placebits_core.rpc.admission import Lane
from placebits_core.rpc.calls import Calls, Context
from placebits_core.rpc.endpoint import MAX_REPLY_BYTES
from placebits_core.rpc.metrics import Series
from placebits_core.rpc.worker import Handlers
from placebits_proto import services_pb2 as pb

MAX_BATCH = 4096
MAX_QUICK_PAYLOAD_BYTES = 8192  # a whole histogram has under 2,000
QUERIES_BETWEEN_PAUSES = 32


class Methods:
    def __init__(self, live: LiveIndex, calls: Calls, outcomes: Series, max_wait_s: float) -> None:
        self._live, self._calls, self._outcomes = live, calls, outcomes
        self._batches = Lane(calls.backlog, max_wait_s, unit_s=20e-6)
        self._costly = Lane(calls.backlog, max_wait_s, unit_s=0.02)
        self._thread = ThreadPoolExecutor(1)

    def handlers(self) -> Handlers:
        unary = self._calls.unary
        return {
            "GetCatalog": unary("GetCatalog", pb.GetCatalogRequest, self.download),
            "GetModel": unary("GetModel", pb.GetModelRequest, self.download),
            "GetCodebook": unary("GetCodebook", pb.GetCodebookRequest, self.download),
            "Search": unary("Search", pb.SearchRequest, self.search),
            "BatchSearch": unary("BatchSearch", pb.BatchSearchRequest, self.batch_search),
            "Session": self._calls.stream("Session", self.session),
        }

    async def download(self, request: Message, context: Context) -> bytes:
        async def respond(cloud: Cloud) -> Message:
            return cast(Message, cloud.respond(request))

        return (await self._live.use(respond)).SerializeToString()

    async def search(self, query: pb.SearchRequest, context: Context) -> bytes:
        return self._at_once(query) or await self._later(query, context)

    async def batch_search(self, batch: pb.BatchSearchRequest, context: Context) -> bytes:
        if len(batch.queries) > MAX_BATCH:
            raise MalformedQueryError(f"A batch may have at most {MAX_BATCH:,} queries.")
        queries, results = batch.queries, _Results()
        await self._live.current()
        try:
            self._batches.admit(len(queries), context.time_remaining())
            async with self._batches.turn(len(queries)):
                for number, query in enumerate(queries):
                    results.put(number, self._at_once(query))
                    if number % QUERIES_BETWEEN_PAUSES == QUERIES_BETWEEN_PAUSES - 1:
                        await asyncio.sleep(0)
            if results.missing:
                self._costly.admit(len(results.missing), context.time_remaining())
                async with self._costly.turn(len(results.missing)):
                    for number in results.missing:
                        results.put(number, await self._on_the_thread(queries[number]))
        except MalformedQueryError as fault:
            raise MalformedQueryError(f"queries[{number}]: {fault}") from None
        return results.response()

    async def session(self, context: Context) -> None:
        """A stream is never refused an answer: flow control slows its sender instead."""
        read, task = self._calls.read, asyncio.current_task()
        while (data := await read(context, task)) is not None:
            message = pb.SessionRequest.FromString(data)
            if message.HasField("query"):
                query = message.query
                result = self._at_once(query) or await self._later(query)
                await context.write(_field_one(len(result)) + result)
            elif message.HasField("place"):
                codebook = pb.GetCodebookResponse.FromString(
                    await self.download(message.place, context)
                )
                await context.write(pb.SessionResponse(codebook=codebook).SerializeToString())
            else:
                raise MalformedQueryError("A session's message needs a query or a place.")

    def _at_once(self, query: pb.SearchRequest) -> bytes | None:
        """The reply, unless the query is a costly one or must wait for a new index."""
        cloud = self._live.cloud
        try:
            if shard := cloud.shard(query.codebook):
                large = query.layout or len(query.payload) > MAX_QUICK_PAYLOAD_BYTES
                if large or shard.codebook.coder.cloud_stages:
                    return None
            elif self._live.outdated:
                return None
            reply = cloud.search(query)
        except DamagedIndexError:
            if self._live.outdated:
                return None
            raise
        self._outcomes[reply[1] - 1] += 1  # a reply starts with its outcome's tag and value
        return reply

    async def _later(self, query: pb.SearchRequest, refusable: Context | None = None) -> bytes:
        await self._live.current()
        if reply := self._at_once(query):
            return reply
        if refusable:
            self._costly.admit(1, refusable.time_remaining())
        async with self._costly.turn(1):
            return await self._on_the_thread(query)

    async def _on_the_thread(self, query: pb.SearchRequest) -> bytes:
        reply = await self._live.use(
            lambda cloud: asyncio.wrap_future(self._thread.submit(cloud.search, query))
        )
        self._outcomes[reply[1] - 1] += 1
        return reply


class _Results:
    """A batch's serialised results, which may come out of order."""

    def __init__(self) -> None:
        self._fields: dict[int, bytes] = {}
        self._free_bytes = MAX_REPLY_BYTES
        self.missing: list[int] = []

    def put(self, number: int, result: bytes | None) -> None:
        if result is None:
            self._fields[number] = b""  # keeps its place
            return self.missing.append(number)
        field = self._fields[number] = _field_one(len(result)) + result
        self._free_bytes -= len(field)
        if self._free_bytes < 0:
            raise MalformedQueryError(
                f"The reply would pass {MAX_REPLY_BYTES >> 20} MiB here. Send smaller batches."
            )
        return None

    def response(self) -> bytes:
        return b"".join(self._fields.values())


@lru_cache(maxsize=4096)
def _field_one(size: int) -> bytes:
    """What goes before a serialised result in a batch's or a session's response."""
    return pb.GetCatalogRequest(held=bytes(size)).SerializeToString()[:-size]
