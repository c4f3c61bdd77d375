"""One HTTP/2 connection that carries gRPC calls.

grpcio spends about as long on making a call as the cloud does on answering it, so a tester built
on it needs a core for each core that it tests. A load test's calls are all alike and known ahead,
and writing their frames directly is several times cheaper.
"""

import asyncio
import struct
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar, cast

from hpack import HPACKError

from placebits_sim.loadtest import frames
from placebits_sim.loadtest.frames import HEAD, MESSAGE_HEAD, Failure, Headers, frame

Ticket = TypeVar("Ticket")

LOST = Failure("UNAVAILABLE", "The connection was lost.")
NO_REPLY = Failure("INTERNAL", "The call ended without one whole reply.")
GARBLED = Failure("INTERNAL", "The server sent bytes that are not HTTP/2.")
REFILL_BYTES = 2**30  # received, after which a window is topped up


@dataclass(slots=True, eq=False)
class Call(Generic[Ticket]):
    """One message and its reply: a unary call, or a turn on a stream that then stays open."""

    headers: Headers
    message: bytes
    streamed: bool
    ticket: Ticket  # the caller's own
    connection: "Connection[Ticket] | None" = None
    stream: "_Stream | None" = None


@dataclass(slots=True, eq=False)
class _Stream:
    number: int
    call: Call[Any] | None = None
    unsent: bytes | memoryview = b""
    spent_bytes: int = 0  # of the window that the server gives it
    reply: bytes = b""
    received_bytes: int = 0


class Connection(asyncio.Protocol, Generic[Ticket]):
    """A call that is not cancelled goes either to `ended`, or to `unheard` if the server has said
    that it will never look at it."""

    def __init__(
        self,
        ended: Callable[[Call[Ticket], bytes | Failure], None],
        unheard: Callable[[Call[Ticket]], None],
    ) -> None:
        self._ended, self._unheard = ended, unheard
        self.greeted = asyncio.Event()
        self.retired = False  # takes no more calls
        self._transport: asyncio.Transport | None = None
        self._writable = False
        self._headers = frames.HeaderBlocks()
        self._waiting: OrderedDict[Call[Ticket], None] = OrderedDict()
        self._streams: dict[int, _Stream] = {}
        self._idle: dict[int, _Stream] = {}
        self._blocked: dict[int, _Stream] = {}  # by flow control
        self._next_number, self._max_streams = 1, frames.LARGEST
        self._window = self._stream_window = frames.FIRST_WINDOW
        self._received_bytes = 0
        self._out: list[bytes] = []
        self._in, self._block, self._block_ends = b"", b"", False

    def send(self, call: Call[Ticket]) -> None:
        """It leaves at the next `flush`."""
        call.connection, call.stream = self, None
        self._waiting[call] = None

    def cancel(self, call: Call[Ticket]) -> None:
        if call.stream:
            self._drop(call.stream, reset=True)
        else:
            del self._waiting[call]

    def flush(self) -> None:
        if not (self._writable and self._transport):
            return
        for stream in list(self._blocked.values()):
            self._write(stream)
        while self._waiting and self._window > 0 and self._has_room():
            self._start(self._waiting.popitem(last=False)[0])
        if self._out:
            self._transport.write(b"".join(self._out))
            self._out.clear()
        if self.retired and not (self._streams or self._waiting):
            self._writable = False
            self._transport.close()

    def fail(self, failure: Failure) -> None:
        """End every call, and the connection."""
        self.retired, self._writable = True, False
        calls = [*self._waiting, *(each.call for each in self._streams.values() if each.call)]
        self._waiting.clear()
        self._streams.clear()
        if self._transport:
            self._transport.abort()
        for call in calls:
            self._ended(call, failure)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._transport.write(frames.greeting())

    def connection_lost(self, exc: Exception | None) -> None:
        self._transport = None
        self.fail(LOST)

    def pause_writing(self) -> None:
        self._writable = False

    def resume_writing(self) -> None:
        self._writable = True
        asyncio.get_running_loop().call_soon(self.flush)  # this may be called from within one

    def data_received(self, data: bytes) -> None:
        try:
            self._in = self._read_frames(self._in + data)
        except (HPACKError, struct.error, IndexError):  # bad headers, settings or padding
            self.fail(GARBLED)
        self.flush()

    def _read_frames(self, data: bytes) -> bytes:
        """Act on each whole frame, and return the rest."""
        at = 0
        while at + HEAD.size <= len(data):
            word, flags, number = HEAD.unpack_from(data, at)
            end = at + HEAD.size + (word >> 8)
            if end > len(data):
                break
            kind, payload, at = word & 0xFF, data[at + HEAD.size : end], end
            if kind == frames.DATA:
                self._on_data(flags, number, payload)
            elif kind in (frames.HEADERS, frames.CONTINUATION):
                self._on_headers(kind, flags, number, payload)
            else:
                self._on_control(kind, flags, number, payload)
        return data[at:]

    def _has_room(self) -> bool:
        return bool(self._idle) or len(self._streams) < self._max_streams

    def _start(self, call: Call[Ticket]) -> None:
        if call.streamed and self._idle:
            stream = self._idle.popitem()[1]
        else:
            stream = self._streams[self._next_number] = _Stream(self._next_number)
            self._next_number += 2
            self.retired |= self._next_number > frames.LARGEST // 2
            block = self._headers.block(call.headers)
            self._out.append(frame(frames.HEADERS, frames.END_HEADERS, stream.number, block))
        stream.call, call.stream = call, stream
        stream.unsent = MESSAGE_HEAD.pack(len(call.message)) + call.message
        self._write(stream)

    def _write(self, stream: _Stream) -> None:
        assert stream.call
        while unsent := stream.unsent:
            room = min(self._window, self._stream_window - stream.spent_bytes, frames.FRAME_BYTES)
            if room <= 0:
                self._blocked[stream.number] = stream
                return
            if len(unsent) <= room:
                part, stream.unsent = unsent, b""
            else:
                part, stream.unsent = unsent[:room], memoryview(unsent)[room:]
            flags = 0 if stream.unsent or stream.call.streamed else frames.END_STREAM
            self._out.append(frame(frames.DATA, flags, stream.number, part))
            self._window -= len(part)
            stream.spent_bytes += len(part)
        self._blocked.pop(stream.number, None)

    def _on_data(self, flags: int, number: int, payload: bytes) -> None:
        self._received_bytes = self._refilled(0, self._received_bytes + len(payload))
        stream = self._streams.get(number)
        if not (stream and (call := stream.call)):
            return
        stream.reply += frames.unpadded(frames.DATA, flags, payload) if flags else payload
        if flags & frames.END_STREAM:
            self._finish(stream, NO_REPLY)
        elif call.streamed:
            stream.received_bytes = self._refilled(number, stream.received_bytes + len(payload))
            if _is_whole(reply := stream.reply):
                stream.call, stream.reply = None, b""
                if self.retired or stream.unsent:
                    self._drop(stream, reset=True)
                else:
                    self._idle[number] = stream
                self._ended(call, reply[MESSAGE_HEAD.size :])

    def _on_headers(self, kind: int, flags: int, number: int, payload: bytes) -> None:
        if kind == frames.HEADERS:
            self._block = frames.unpadded(kind, flags, payload)
            self._block_ends = bool(flags & frames.END_STREAM)
        else:
            self._block += payload
        if flags & frames.END_HEADERS and (stream := self._streams.get(number)):
            if failure := frames.failure_in(self._block):
                self._finish(stream, failure)
            elif self._block_ends:
                reply = stream.reply
                self._finish(stream, reply[MESSAGE_HEAD.size :] if _is_whole(reply) else NO_REPLY)

    def _on_control(self, kind: int, flags: int, number: int, payload: bytes) -> None:
        stream, value = self._streams.get(number), int.from_bytes(payload[:4]) & frames.LARGEST
        if kind == frames.WINDOW_UPDATE and not number:
            self._window += value
        elif kind == frames.WINDOW_UPDATE and stream:
            stream.spent_bytes -= value
        elif kind == frames.RESET and stream:
            self._drop(stream, reset=False)
            if stream.call:
                self._ended(stream.call, frames.failure_of_reset(value))
        elif kind == frames.PING and not flags & frames.ACK:
            self._out.append(frame(kind, frames.ACK, 0, payload))
        elif kind == frames.SETTINGS and not flags & frames.ACK:
            self._on_settings(dict(frames.SETTING.iter_unpack(payload)))
        elif kind == frames.GOAWAY:
            self._on_goaway(last_heard=value)

    def _on_settings(self, settings: dict[int, int]) -> None:
        self._max_streams = settings.get(frames.MAX_STREAMS, self._max_streams)
        self._stream_window = settings.get(frames.INITIAL_WINDOW, self._stream_window)
        self._headers.limit_table(settings.get(frames.TABLE_SIZE, frames.LARGEST))
        self._out.append(frame(frames.SETTINGS, frames.ACK, 0))
        if not self.greeted.is_set():
            self._writable = True
            self.greeted.set()

    def _on_goaway(self, last_heard: int) -> None:
        """As nginx does after every thousand calls, and a server that is stopping."""
        self.retired = True
        calls = list(self._waiting)
        self._waiting.clear()
        for stream in list(self._streams.values()):
            if stream.number > last_heard or not stream.call:
                self._drop(stream, reset=stream.number <= last_heard)
                calls += [stream.call] if stream.call else []
        for call in calls:
            self._unheard(call)

    def _refilled(self, number: int, received_bytes: int) -> int:
        if received_bytes < REFILL_BYTES:
            return received_bytes
        self._out.append(frame(frames.WINDOW_UPDATE, 0, number, received_bytes.to_bytes(4)))
        return 0

    def _finish(self, stream: _Stream, result: bytes | Failure) -> None:
        call = stream.call
        self._drop(stream, reset=not call or call.streamed or bool(stream.unsent))
        if call:
            call.stream = None  # or the two would wait for the cycle collector
            self._ended(call, result)

    def _drop(self, stream: _Stream, reset: bool) -> None:
        del self._streams[stream.number]
        self._idle.pop(stream.number, None)
        self._blocked.pop(stream.number, None)
        if reset:
            self._out.append(frame(frames.RESET, 0, stream.number, frames.CANCEL.to_bytes(4)))


def _is_whole(reply: bytes) -> bool:
    return len(reply) == MESSAGE_HEAD.size + int.from_bytes(reply[1 : MESSAGE_HEAD.size])
