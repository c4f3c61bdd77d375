"""The cloud's gRPC methods. `Cloud` answers; this decides when, and on which thread.

A compact query is answered on the spot, since queueing or refusing it would cost more than the
search. A batch takes its turn and pauses often for other calls. A query that brings a photo or a
layout takes its turn on a second thread. Those of a batch take one turn each, so that a lone query
never waits for a whole batch.
"""

import asyncio
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from itertools import chain
from operator import itemgetter
from typing import cast

from google.protobuf.message import Message

from placebits_cloud.cloud import Cloud
from placebits_cloud.index.store import DamagedIndexError
from placebits_cloud.search.replies import OUTCOME_AT, STALE
from placebits_cloud.service.live_index import LiveIndex
from placebits_core.errors import MalformedQueryError
from placebits_core.rpc.admission import Lane
from placebits_core.rpc.calls import Calls, Context
from placebits_core.rpc.endpoint import MAX_REPLY_BYTES
from placebits_core.rpc.metrics import Series
from placebits_core.rpc.worker import Handlers
from placebits_proto import services_pb2 as pb

MAX_BATCH = 4096
QUERIES_BETWEEN_PAUSES = 128
FIELD_HEAD_BYTES = 5  # at most


class Methods:
    def __init__(self, live: LiveIndex, calls: Calls, outcomes: Series, max_wait_s: float) -> None:
        self._live, self._calls, self._outcomes = live, calls, outcomes
        self._batches = Lane(calls.backlog, max_wait_s, unit_s=10e-6)
        self._costly = Lane(calls.backlog, max_wait_s, unit_s=0.02)
        self._costly_batches = Lane(calls.backlog, max_wait_s, unit_s=0.02)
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
        queries = batch.queries
        await self._live.current()
        self._batches.admit(len(queries), context.time_remaining())
        async with self._batches.turn(len(queries)):
            replies = await self._quick_replies(queries)
        if not all(replies):
            await self._fill_in_costly(queries, replies, context)
        for outcome, count in Counter(map(itemgetter(OUTCOME_AT), replies)).items():
            self._outcomes[outcome - 1] += count
        heads = map(_field_one, map(len, replies))
        return b"".join(chain.from_iterable(zip(heads, replies, strict=True)))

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

    async def _quick_replies(self, queries: Sequence[pb.SearchRequest]) -> list[bytes]:
        replies: list[bytes] = []

        async def answer_some(cloud: Cloud) -> None:
            some = queries[len(replies) : len(replies) + QUERIES_BETWEEN_PAUSES]
            replies.extend(cloud.search_many(some))  # which keeps those before a fault

        reply_bytes = 0
        while (start := len(replies)) < len(queries):
            try:
                await self._live.use(answer_some)
            except MalformedQueryError as fault:
                raise _in_batch(len(replies), fault) from None
            reply_bytes = _within_limit(reply_bytes, replies[start:])
            await asyncio.sleep(0)
        return replies

    async def _fill_in_costly(
        self, queries: Sequence[pb.SearchRequest], replies: list[bytes], context: Context
    ) -> None:
        missing = [number for number, reply in enumerate(replies) if not reply]
        reply_bytes = _within_limit(0, replies)
        self._costly_batches.admit(len(missing), context.time_remaining())
        self._costly.admit(1, context.time_remaining())
        async with self._costly_batches.turn(len(missing)):
            for number in missing:
                try:
                    replies[number] = await self._on_the_thread(queries[number])
                except MalformedQueryError as fault:
                    raise _in_batch(number, fault) from None
                reply_bytes = _within_limit(reply_bytes, [replies[number]])

    def _at_once(self, query: pb.SearchRequest) -> bytes:
        """The reply. It is empty if the query is a costly one or must wait for a new index."""
        try:
            shard = self._live.cloud.shard(query.codebook)
            if shard.is_costly(query) if shard else self._live.outdated:
                return b""
            reply = shard.search(query) if shard else STALE
        except DamagedIndexError:
            if self._live.outdated:
                return b""
            raise
        self._outcomes[reply[OUTCOME_AT] - 1] += 1
        return reply

    async def _later(self, query: pb.SearchRequest, refusable: Context | None = None) -> bytes:
        await self._live.current()
        if reply := self._at_once(query):
            return reply
        if refusable:
            self._costly.admit(1, refusable.time_remaining())
        reply = await self._on_the_thread(query)
        self._outcomes[reply[OUTCOME_AT] - 1] += 1
        return reply

    async def _on_the_thread(self, query: pb.SearchRequest) -> bytes:
        async with self._costly.turn(1):
            return await self._live.use(
                lambda cloud: asyncio.wrap_future(self._thread.submit(cloud.search, query))
            )


def _in_batch(number: int, fault: MalformedQueryError) -> MalformedQueryError:
    return MalformedQueryError(f"queries[{number}]: {fault}")


def _within_limit(reply_bytes: int, more: list[bytes]) -> int:
    """The size of a batch's reply once it has these too."""
    reply_bytes += sum(map(len, more)) + FIELD_HEAD_BYTES * len(more)
    if reply_bytes > MAX_REPLY_BYTES:
        raise MalformedQueryError(
            f"The reply would pass {MAX_REPLY_BYTES >> 20} MiB. Send smaller batches."
        )
    return reply_bytes


@lru_cache(maxsize=4096)
def _field_one(size: int) -> bytes:
    """What goes before a serialised result in a batch's or a session's response."""
    return pb.GetCatalogRequest(held=bytes(size)).SerializeToString()[:-size]
