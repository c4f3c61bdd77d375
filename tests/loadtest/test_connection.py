"""The parts of HTTP/2 that a healthy server on loopback never shows, against scripted bytes."""

import hpack
import pytest
from hypothesis import given
from hypothesis import strategies as st

from placebits_sim.loadtest.connection import Call, Connection
from placebits_sim.loadtest.frames import HeaderBlocks

HEADERS = ((":method", "POST"), (":path", "/Search"))
DATA, HEAD, RESET, SETTINGS, PING, GOAWAY, WINDOW, MORE = 0, 1, 3, 4, 6, 7, 8, 9


def frame(kind, flags, stream, payload=b""):
    return len(payload).to_bytes(3) + bytes([kind, flags]) + stream.to_bytes(4) + payload


def block(**headers):
    return hpack.Encoder().encode({k.replace("_", "-"): v for k, v in headers.items()})


def reply(stream, message):
    data = frame(DATA, 0, stream, len(message).to_bytes(5) + message)
    return data + frame(HEAD, 0x5, stream, block(grpc_status="0"))


class Peer:
    """The server's end of a connection that has been greeted with these settings."""

    def __init__(self, settings=()):
        self.written, self.ended, self.unheard, self.closed = b"", {}, [], False
        self.connection = Connection(
            lambda call, result: self.ended.update({call.ticket: result}),
            lambda call: self.unheard.append(call.ticket),
        )
        self.connection.connection_made(self)
        payload = b"".join(key.to_bytes(2) + value.to_bytes(4) for key, value in settings)
        self.say(frame(SETTINGS, 0, 0, payload))
        self.written = b""

    def write(self, data):
        self.written += data

    def close(self):
        self.closed = True

    abort = close

    def say(self, data):
        self.connection.data_received(data)

    def call(self, ticket, message=b"query", streamed=False):
        self.connection.send(call := Call(HEADERS, message, streamed, ticket))
        self.connection.flush()
        return call

    def heard(self, kind):
        """The stream and payload of each such frame since the last look."""
        data, self.written, found = self.written, b"", []
        while data:
            end = 9 + int.from_bytes(data[:3])
            found += [(int.from_bytes(data[5:9]), data[9:end])] * (data[3] == kind)
            data = data[end:]
        return found


@given(st.integers(1, 40))
def test_a_reply_may_come_padded_continued_and_in_any_pieces(piece):
    peer, trailers = Peer(), block(grpc_status="0")
    peer.call("a")
    data = (
        frame(DATA, 0x8, 1, b"\x02" + b"\0\0\0\0\x06ans" + b"\0\0")
        + frame(DATA, 0, 1, b"wer")
        + frame(HEAD, 0x1 | 0x20, 1, bytes(5) + trailers[:3])
        + frame(MORE, 0x4, 1, trailers[3:])
    )
    for start in range(0, len(data), piece):
        peer.say(data[start : start + piece])
    assert peer.ended == {"a": b"answer"}


@pytest.mark.parametrize(
    ("said", "cause", "words"),
    [
        (
            frame(HEAD, 5, 1, block(grpc_status="8", grpc_message="A%25")),
            "RESOURCE_EXHAUSTED",
            "A%",
        ),
        (frame(HEAD, 4, 1, block(**{":status": "502"})), "UNAVAILABLE", "502"),
        (frame(HEAD, 5, 1, block(grpc_status="0")), "INTERNAL", "whole reply"),
        (frame(RESET, 0, 1, (8).to_bytes(4)), "CANCELLED", "turned"),
    ],
)
def test_a_failure_is_named(said, cause, words):
    peer = Peer()
    peer.call("a")
    peer.say(said)
    assert peer.ended["a"].cause == cause and words in peer.ended["a"].details


def test_no_more_is_sent_than_both_windows_allow():
    peer, message = Peer([(4, 10)]), bytes(range(256)) * 300
    peer.call("a", message)
    sent = []
    for grant in (b"", frame(WINDOW, 0, 1, (10**6).to_bytes(4)), frame(WINDOW, 0, 0, b"\0\1\0\0")):
        peer.say(grant)
        sent.append(b"".join(payload for _, payload in peer.heard(DATA)))
    assert [len(part) for part in sent[:2]] == [10, 65_525]
    assert b"".join(sent)[5:] == message


def test_calls_past_the_limit_on_streams_wait_and_can_be_cancelled():
    peer = Peer([(3, 1)])
    calls = [peer.call(name, name.encode()) for name in "abc"]
    peer.connection.cancel(calls[1])
    assert peer.heard(DATA) == [(1, b"\0\0\0\0\1a")]
    peer.say(reply(1, b"A"))
    assert peer.heard(DATA) == [(3, b"\0\0\0\0\1c")]


def test_a_stream_carries_one_message_at_a_time_and_is_used_again():
    peer = Peer()
    for name in "ab":
        peer.call(name, streamed=True)
    peer.say(frame(DATA, 0, 3, b"\0\0\0\0\1B"))
    peer.call("c", streamed=True)
    assert [stream for stream, _ in peer.heard(DATA)] == [1, 3, 3]
    assert peer.ended == {"b": b"B"}


def test_a_server_that_goes_away_finishes_what_it_heard():
    peer = Peer()
    for name in "ab":
        peer.call(name)
    peer.say(frame(GOAWAY, 0, 0, (1).to_bytes(4) + bytes(4)))
    assert (peer.unheard, peer.closed) == (["b"], False)
    peer.say(reply(1, b"A"))
    assert (peer.ended, peer.closed) == ({"a": b"A"}, True)


def test_a_ping_is_answered():
    peer = Peer()
    peer.say(frame(PING, 0, 0, b"12345678"))
    assert peer.heard(PING) == [(0, b"12345678")]


@given(st.lists(st.sampled_from(["/a", "/b", "/" + "c" * 90, 0, 120]), max_size=30))
def test_remembered_header_blocks_decode_as_the_table_changes(turns):
    blocks, decoder = HeaderBlocks(), hpack.Decoder()
    for turn in turns:
        if isinstance(turn, int):
            blocks.limit_table(turn)
        else:
            headers = ((":method", "POST"), (":path", turn), ("te", "trailers"))
            assert tuple(decoder.decode(blocks.block(headers))) == headers


@pytest.mark.parametrize(
    "garbled",
    [frame(HEAD, 0x5, 1, b"\0"), frame(SETTINGS, 0, 0, b"odd"), frame(DATA, 0x8, 1, b"")],
)
def test_garbled_frames_end_the_calls_and_the_connection(garbled):
    peer = Peer()
    peer.call("a")
    peer.say(garbled)
    assert peer.closed and "not HTTP/2" in peer.ended["a"].details
