"""What happens around every call: the token, parsing, the status of a failure, and counting."""

import asyncio
import logging
from bisect import bisect_left
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from functools import cache
from time import perf_counter
from typing import Any, TypeAlias, TypeVar

import grpc
from google.protobuf.message import DecodeError, Message
from grpc import StatusCode

from placebits_core.errors import PlacebitsError
from placebits_core.rpc.admission import Backlog, RefusalError, overloaded
from placebits_core.rpc.logs import log, log_bug
from placebits_core.rpc.metrics import BUCKETS_S, Cells, Family, Series
from placebits_core.rpc.secrets import TOKEN_HEADER, bears

MAX_STREAMS = 10_000  # open at once in a worker
CODES = [
    StatusCode.OK,
    StatusCode.CANCELLED,
    StatusCode.INVALID_ARGUMENT,
    StatusCode.RESOURCE_EXHAUSTED,
    StatusCode.FAILED_PRECONDITION,
    StatusCode.INTERNAL,
    StatusCode.UNAVAILABLE,
    StatusCode.DATA_LOSS,
    StatusCode.UNAUTHENTICATED,
]

Request = TypeVar("Request", bound=Message)
Context = grpc.aio.ServicerContext[bytes, bytes]
Handler: TypeAlias = "grpc.RpcMethodHandler[bytes, bytes]"


def call_metrics(methods: Sequence[str]) -> list[Family]:
    codes = [code.name for code in CODES]
    return [
        Family("calls", "counter", "Calls that have ended.", {"method": methods, "code": codes}),
        Family("call_seconds", "histogram", "Time to answer a unary call.", {"method": methods}),
        Family("open_streams", "gauge", "Streams open now."),
    ]


class Calls:
    """Turns a service's coroutines into gRPC handlers. Replies are bytes, already serialised."""

    def __init__(self, methods: Sequence[str], token: str, cells: Cells, backlog: Backlog) -> None:
        self.backlog = backlog
        self._methods, self._token, self._cells = methods, token, cells
        self._reading: set[asyncio.Task[Any] | None] = set()
        self._stopping = False
        self.damage: tuple[type[Exception], ...] = ()  # what the service raises for a bad file

    def unary(
        self,
        method: str,
        kind: type[Request],
        answer: Callable[[Request, Context], Awaitable[bytes]],
    ) -> Handler:
        ended, seconds = self._series("calls", method), self._series("call_seconds", method)
        parse = kind.FromString  # here, as gRPC would send the caller a Python exception's text

        async def handle(data: bytes, context: Context) -> bytes:
            started = perf_counter()
            try:
                if self._token:
                    self._check_token(context)
                reply = await answer(parse(data), context)
            except (Exception, asyncio.CancelledError) as failure:
                self._fail(method, context, failure)
                return b""
            elapsed_s = perf_counter() - started
            ended[0] += 1
            seconds[bisect_left(BUCKETS_S, elapsed_s)] += 1
            seconds[-1] += elapsed_s
            return reply

        return grpc.unary_unary_rpc_method_handler(handle)

    def stream(self, method: str, converse: Callable[[Context], Awaitable[None]]) -> Handler:
        """`converse` reads with `read`, and writes to its context."""
        ended, streams = self._series("calls", method), self._cells["open_streams"]

        async def handle(_: AsyncIterator[bytes], context: Context) -> None:
            streams[0] += 1
            try:
                if self._token:
                    self._check_token(context)
                if streams[0] > MAX_STREAMS:
                    raise overloaded()
                await converse(context)
            except (Exception, asyncio.CancelledError) as failure:
                self._fail(method, context, failure)
            else:
                ended[0] += 1
            finally:
                streams[0] -= 1

        return grpc.stream_stream_rpc_method_handler(handle)

    async def read(self, context: Context, task: asyncio.Task[Any] | None) -> bytes | None:
        """A stream's next message, or None after its last. Shutting down cancels `task` here."""
        if self._stopping:
            raise asyncio.CancelledError
        self._reading.add(task)
        try:
            data = await context.read()
        finally:
            self._reading.discard(task)
        return data if isinstance(data, bytes) else None

    def end_streams(self) -> None:
        """Idle streams would otherwise hold a shutdown for its whole grace period."""
        self._stopping = True
        for task in filter(None, self._reading):
            task.cancel()

    def _check_token(self, context: Context) -> None:
        for key, value in context.invocation_metadata() or ():
            if key == TOKEN_HEADER and bears(str(value), self._token):
                return
        message = "The token is missing or wrong. Send the header `authorization: Bearer TOKEN`."
        raise RefusalError(StatusCode.UNAUTHENTICATED, message)

    def _fail(self, method: str, context: Context, failure: BaseException) -> None:
        refusal = self._refusal(method, failure)
        self._series("calls", method)[CODES.index(refusal.code)] += 1
        log("call failed", logging.DEBUG, method=method, code=refusal.code.name)
        if refusal.code is StatusCode.CANCELLED:
            raise asyncio.CancelledError
        # `abort` would raise into a reference cycle, which holds the request until a collection.
        context.set_code(refusal.code)
        context.set_details(str(refusal))

    def _refusal(self, method: str, failure: BaseException) -> RefusalError:
        match failure:
            case RefusalError():
                return failure
            case asyncio.CancelledError() if self._stopping:
                return RefusalError(StatusCode.UNAVAILABLE, "The server is stopping. Call again.")
            case asyncio.CancelledError() | grpc.aio.BaseError():
                return RefusalError(StatusCode.CANCELLED, "The caller has gone.")
            case DecodeError():
                message = f"The message is not a placebits.v1.{method}Request."
                return RefusalError(StatusCode.INVALID_ARGUMENT, message)
            case _ if isinstance(failure, self.damage):
                _log_damage(str(failure))  # which file it is, is not for the caller to know
                return RefusalError(StatusCode.DATA_LOSS, "A file on the server is damaged.")
            case PlacebitsError():
                return RefusalError(StatusCode.INVALID_ARGUMENT, str(failure))
        log_bug(failure, method=method)
        return RefusalError(StatusCode.INTERNAL, "The server failed. Its log says where.")

    def _series(self, family: str, method: str) -> Series:
        cells = self._cells[family]
        width = len(cells) // len(self._methods)
        return cells[self._methods.index(method) * width :][:width]


@cache  # once, however many calls meet it
def _log_damage(cause: str) -> None:
    log("file damaged", logging.ERROR, cause=cause)
