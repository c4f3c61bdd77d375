"""The cloud's gRPC methods. `Cloud` answers; this decides when, and on which thread.

A compact query is answered on the spot, since queueing or refusing it would cost more than the
search. A batch takes its turn and pauses often for other calls. A query that brings a photo or a
layout takes its turn on a second thread.
"""

import asyncio
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from typing import cast

from google.protobuf.message import Message
from grpc import StatusCode

from placebits_cloud.search.replies import STALE
from placebits_cloud.service.live_index import LiveIndex
from placebits_core.errors import MalformedQueryError
from placebits_core.rpc.admission import Lane, RefusalError
from placebits_core.rpc.calls import Calls, Context
from placebits_core.rpc.endpoint import MAX_REPLY_BYTES
from placebits_core.rpc.metrics import Series
from placebits_core.rpc.worker import Handlers
from placebits_proto import services_pb2 as pb

MAX_BATCH = 4096
QUERIES_BETWEEN_PAUSES = 32


class Methods:
    def __init__(self, live: LiveIndex, calls: Calls, outcomes: Series, max_wait_s: float) -> None:
        self._live, self._calls, self._outcomes = live, calls, outcomes
        self._batches, self._costly = Lane(max_wait_s, 20e-6), Lane(max_wait_s, 0.02)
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

    async def download(self, request: object, context: Context) -> bytes:
        return cast(Message, self._live.current().respond(request)).SerializeToString()

    async def search(self, query: pb.SearchRequest, context: Context) -> bytes:
        if reply := self._at_once(query):
            return reply
        self._costly.admit(1, context.time_remaining())
        return await self._in_turn(query)

    async def batch_search(self, batch: pb.BatchSearchRequest, context: Context) -> bytes:
        queries = batch.queries
        if len(queries) > MAX_BATCH:
            raise MalformedQueryError(f"A batch may have at most {MAX_BATCH:,} queries.")
        self._batches.admit(len(queries), context.time_remaining())
        async with self._batches.turn(len(queries)):
            return await self._answer_all(queries)

    async def session(self, context: Context) -> None:
        """A stream is never refused an answer: flow control slows its sender instead."""
        read, task = self._calls.read, asyncio.current_task()
        while (data := await read(context, task)) is not None:
            message = pb.SessionRequest.FromString(data)
            if message.HasField("query"):
                query = message.query
                result = self._at_once(query) or await self._in_turn(query)
                await context.write(_field_one(len(result)) + result)
            elif message.HasField("place"):
                codebook = self._live.current().get_codebook(message.place)
                await context.write(pb.SessionResponse(codebook=codebook).SerializeToString())
            else:
                raise MalformedQueryError("A session's message needs a query or a place.")

    async def _answer_all(self, queries: Sequence[pb.SearchRequest]) -> bytes:
        reply = bytearray()
        for number, query in enumerate(queries, 1):
            try:
                result = self._at_once(query) or await self._in_turn(query)
            except MalformedQueryError as fault:
                raise MalformedQueryError(f"queries[{number - 1}]: {fault}") from None
            reply += _field_one(len(result))
            reply += result
            if len(reply) > MAX_REPLY_BYTES:
                message = f"The reply would pass {MAX_REPLY_BYTES >> 20} MiB. Send smaller batches."
                raise RefusalError(StatusCode.INVALID_ARGUMENT, message)
            if number % QUERIES_BETWEEN_PAUSES == 0:
                await asyncio.sleep(0)
        return bytes(reply)

    def _at_once(self, query: pb.SearchRequest) -> bytes | None:
        """The reply, unless the query is a costly one."""
        cloud, name = self._live.cloud, query.codebook
        shard = cloud.shard(name) or (cloud := self._live.current()).shard(name)
        if shard is None:
            reply = STALE
        elif query.layout or shard.codebook.coder.cloud_stages:
            return None
        else:
            reply = cloud.search(query)
        self._outcomes[reply[1] - 1] += 1  # a reply starts with its outcome's tag and value
        return reply

    async def _in_turn(self, query: pb.SearchRequest) -> bytes:
        async with self._costly.turn(1):
            reply = await asyncio.wrap_future(self._thread.submit(self._live.cloud.search, query))
        self._outcomes[reply[1] - 1] += 1
        return reply


@lru_cache(maxsize=4096)
def _field_one(size: int) -> bytes:
    """What goes before a serialised result in a batch's or a session's response."""
    return pb.GetCatalogRequest(held=bytes(size)).SerializeToString()[:-size]
