"""The bytes that gRPC puts on the wire. The constants are counts at a relay, with grpcio."""

import math

UP, DOWN = 0, 1

SEGMENT_BYTES = 1448  # of TCP payload in a 1,500-byte packet
HEADER_BYTES = 52  # IPv4, and TCP with timestamps
FRAME_BYTES = 16_384  # the most that one HTTP/2 frame or TLS record holds
FRAME_HEADER_BYTES, TLS_RECORD_BYTES = 9, 22

# Each is a pair: up, then down.
CALL_BYTES = 57, 64  # headers, trailers, window updates and the first frame's header
STREAM_MESSAGE_BYTES = 40, 40
SYN_BYTES = 8, 8  # TCP's options
TLS_HELLO_BYTES = 1603, 2292  # with one P-256 certificate; an RSA-2048 one adds 500 down
PREFACE_BYTES = 271, 125  # settings, and the headers that later calls only refer to


def message_bytes(size: int, direction: int, tls: bool, stream: bool = False) -> int:
    """What TCP carries for a message on an open connection. A method's first call there also
    spells out its path: add that length to `size`."""
    frames = max(math.ceil(size / FRAME_BYTES), 1)
    fixed = (STREAM_MESSAGE_BYTES if stream else CALL_BYTES)[direction]
    return size + fixed + FRAME_HEADER_BYTES * (frames - 1) + TLS_RECORD_BYTES * frames * tls


def handshake_bytes(tls: bool) -> list[tuple[int, int]]:
    """What TCP carries up and down in each round trip before a connection's first call."""
    return [SYN_BYTES, TLS_HELLO_BYTES, PREFACE_BYTES] if tls else [SYN_BYTES, PREFACE_BYTES]


def packet_bytes(size: int) -> tuple[int, int]:
    """`size` with its TCP/IP headers, and the acknowledgements that go the other way."""
    packets = math.ceil(size / SEGMENT_BYTES)
    return size + HEADER_BYTES * packets, HEADER_BYTES * math.ceil(packets / 2)
