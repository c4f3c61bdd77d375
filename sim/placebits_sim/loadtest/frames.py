"""The bytes of gRPC over HTTP/2: frames (RFC 9113), header blocks (RFC 7541) and statuses."""

from functools import lru_cache
from struct import Struct
from typing import NamedTuple
from urllib.parse import unquote

import hpack
from grpc import StatusCode

DATA, HEADERS, RESET, SETTINGS, PING, GOAWAY, WINDOW_UPDATE, CONTINUATION = 0, 1, 3, 4, 6, 7, 8, 9
END_STREAM = ACK = 0x1
END_HEADERS, PADDED, PRIORITY = 0x4, 0x8, 0x20
TABLE_SIZE, ENABLE_PUSH, MAX_STREAMS, INITIAL_WINDOW = 1, 2, 3, 4
REFUSED, CANCEL, CALM_DOWN = 7, 8, 11

HEAD = Struct(">IBI")  # length and type in one word, flags, stream
SETTING = Struct(">HI")
MESSAGE_HEAD = Struct(">xI")
FRAME_BYTES = 2**14  # which every peer accepts
FIRST_WINDOW = 2**16 - 1
LARGEST = 2**31 - 1  # window, or stream number

MAX_DETAILS = 300  # characters kept of a server's message
TURNED_AWAY = "The server turned the call away, and gave no reason."

Headers = tuple[tuple[str, str], ...]


class Failure(NamedTuple):
    cause: str  # the name of a gRPC status, or one of the tester's own
    details: str


def frame(kind: int, flags: int, stream: int, payload: bytes | memoryview = b"") -> bytes:
    return HEAD.pack(len(payload) << 8 | kind, flags, stream) + payload


def greeting() -> bytes:
    """With no header table, equal replies have equal header blocks, which are decoded once."""
    settings = {TABLE_SIZE: 0, ENABLE_PUSH: 0, INITIAL_WINDOW: LARGEST}
    return (
        b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
        + frame(SETTINGS, 0, 0, b"".join(SETTING.pack(*each) for each in settings.items()))
        + frame(WINDOW_UPDATE, 0, 0, (LARGEST - FIRST_WINDOW).to_bytes(4))
    )


def unpadded(kind: int, flags: int, payload: bytes) -> bytes:
    if flags & PADDED:
        payload = payload[1 : len(payload) - payload[0]]
    return payload[5:] if kind == HEADERS and flags & PRIORITY else payload


class HeaderBlocks:
    """One connection's request headers. A block of nothing but table references stays good until
    the table next changes, so it is encoded once."""

    def __init__(self) -> None:
        self._encoder = hpack.Encoder()
        self._known: dict[Headers, bytes] = {}

    def block(self, headers: Headers) -> bytes:
        block = self._known.get(headers)
        if block is None:
            block = self._encoder.encode(headers)
            if len(block) == len(headers):
                self._known[headers] = block
            else:
                self._known.clear()
        return block

    def limit_table(self, size_bytes: int) -> None:
        if size_bytes < self._encoder.header_table_size:
            self._encoder.header_table_size = size_bytes
            self._known.clear()


@lru_cache(maxsize=256)
def failure_in(block: bytes) -> Failure | None:
    """What a block of response headers or trailers says went wrong."""
    headers = {str(name): str(value) for name, value in hpack.Decoder().decode(block)}
    if (status := headers.get("grpc-status", "0")) != "0":
        code = next((c for c in StatusCode if str(c.value[0]) == status), StatusCode.UNKNOWN)
        details = unquote(headers.get("grpc-message", ""))[:MAX_DETAILS]
        printable = "".join(filter(str.isprintable, details))  # it will reach a terminal
        return Failure(code.name, TURNED_AWAY if printable in ("", code.name) else printable)
    if (status := headers.get(":status", "200")) != "200":
        return Failure("UNAVAILABLE", f"A proxy answered with HTTP status {status}.")
    return None


def failure_of_reset(code: int) -> Failure:
    causes = {REFUSED: "UNAVAILABLE", CANCEL: "CANCELLED", CALM_DOWN: "RESOURCE_EXHAUSTED"}
    return Failure(causes.get(code, "INTERNAL"), TURNED_AWAY)
