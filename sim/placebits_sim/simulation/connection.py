"""One gRPC call, from the phone's radio to a worker in the cloud and back."""

import math
from collections.abc import Generator
from functools import lru_cache
from typing import Any

from simpy import Event, Timeout

from placebits_edge.steps import LinkError, Request
from placebits_proto import services_pb2 as pb
from placebits_sim.network.line import Line
from placebits_sim.network.shared_link import SAME_INSTANT_S
from placebits_sim.network.wire import DOWN, UP, handshake_bytes, message_bytes, packet_bytes
from placebits_sim.scenario import Fleet
from placebits_sim.simulation.meter import CONNECT, DOWNLINK, PROMOTE, QUEUE, SERVICE, UPLINK, Meter
from placebits_sim.simulation.work import Reply
from placebits_sim.simulation.world import Links, World

REFUSAL_BYTES = 40  # a status and a few words
_CLOUD = pb.DESCRIPTOR.services_by_name["CloudService"]
_PATHS = {m.input_type.name: f"/{_CLOUD.full_name}/{m.name}" for m in _CLOUD.methods}
STREAMED = pb.SearchRequest, pb.GetCodebookRequest


class CallError(LinkError):
    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason


class Transport:
    """What all of a fleet's connections have in common."""

    def __init__(self, world: World, fleet: Fleet) -> None:
        calls = fleet.calls
        self.env, self.server, self.answers = world.env, world.server, world.answers
        self.grid, self.one_way_s = world.grids[fleet.link.cells], fleet.link.round_trip_s / 2
        self.deadline_s = calls.deadline_s
        self.kept_open_s = -math.inf if calls.connection == "new" else calls.idle_timeout_s
        self.handshake = [tuple(map(packet_bytes, trip)) for trip in handshake_bytes(calls.tls)]
        self._tls, self._streams = calls.tls, calls.connection == "stream"
        self.packets = lru_cache(maxsize=10_000)(self._packets)

    def _packets(self, kind: type, size: int, direction: int, first: bool) -> tuple[int, int]:
        path_bytes = len(_PATHS[kind.__name__]) if first else 0
        stream = self._streams and kind in STREAMED and not first
        return packet_bytes(message_bytes(size + path_bytes, direction, self._tls, stream))


class Connection:
    __slots__ = ("_called", "_deadline_s", "_line", "_meter", "_open_until_s", "_phone", "_shared")

    def __init__(self, transport: Transport, phone: int, meter: Meter, line: Line) -> None:
        self._shared, self._phone, self._meter, self._line = transport, phone, meter, line
        self._open_until_s = self._deadline_s = -math.inf
        self._called: tuple[type, ...] = ()

    def call(self, request: Request, photo: int) -> Generator[Event, Any, Reply]:
        shared, meter = self._shared, self._meter
        kind: type = type(request)
        data = request.SerializeToString()
        self._deadline_s = deadline_s = meter.now_s + shared.deadline_s
        if meter.now_s > self._open_until_s:
            yield from self._connect()
        self._open_until_s = meter.now_s + shared.kept_open_s
        if first := kind not in self._called:
            self._called += (kind,)
        yield from self._send(shared.packets(kind, len(data), UP, first), UP, UPLINK)

        arrival_s, env = meter.now_s, shared.env
        if arrival_s > env.now + SAME_INSTANT_S:
            yield Timeout(env, arrival_s - env.now)
        if refusal := shared.server.refusal(arrival_s):
            yield from self._send(shared.packets(kind, REFUSAL_BYTES, DOWN, False), DOWN, DOWNLINK)
            raise CallError(refusal)
        reply = shared.answers.to(request, data, photo)
        start_s, meter.now_s = shared.server.admit(arrival_s, reply.service_s, deadline_s)
        meter.seconds[QUEUE] += start_s - arrival_s
        meter.seconds[SERVICE] += meter.now_s - start_s

        yield from self._send(shared.packets(kind, reply.size, DOWN, False), DOWN, DOWNLINK)
        return reply

    def _connect(self) -> Generator[Event, Any, None]:
        self._called = ()
        for up, down in self._shared.handshake:
            yield from self._send(up, UP, CONNECT)
            yield from self._send(down, DOWN, CONNECT)

    def _send(
        self, packets: tuple[int, int], direction: int, stage: int
    ) -> Generator[Event, Any, None]:
        """Move the phone's clock on to when a message has arrived. Half a round trip lies between
        the radio and the cloud, and occupies neither."""
        shared, meter, deadline_s = self._shared, self._meter, self._deadline_s
        modem, line = meter.modem, self._line
        size, acknowledgements = packets
        ready_s, beyond_s = meter.now_s, shared.one_way_s
        if direction == DOWN:
            ready_s, beyond_s = ready_s + beyond_s, 0.0
        if ready_s >= deadline_s:
            raise self._too_late()

        start_s = modem.wake(ready_s, size, direction)
        end_s = line.end_s(start_s, size, direction)
        if end_s < modem.drained_s:
            end_s = modem.drained_s
        links, slip_bytes = shared.grid[line.cell][direction]
        if size > slip_bytes:
            end_s = yield from self._share(links, start_s, size, end_s)
        elif end_s + beyond_s <= deadline_s:
            from_s, alone_s = start_s, end_s
            if direction == UP:
                # The phone must wait for the cloud anyway, so its packet meets the others then.
                from_s = alone_s = end_s + beyond_s
                yield Timeout(shared.env, from_s - shared.env.now)
            if crowded := _in_the_way(links, from_s, size):
                end_s += (yield from self._share(crowded, from_s, size, alone_s)) - alone_s

        if end_s + beyond_s > deadline_s:
            self._cut_short(start_s, end_s, size, direction)
            raise self._too_late()
        modem.carry(start_s, end_s, size, direction)
        meter.traffic[direction] += size
        meter.traffic[1 - direction] += acknowledgements
        meter.seconds[PROMOTE] += start_s - ready_s
        meter.seconds[stage] += end_s - start_s + shared.one_way_s
        meter.now_s = end_s + beyond_s

    def _share(
        self, links: Links, start_s: float, size: int, alone_s: float
    ) -> Generator[Event, Any, float]:
        """A transfer ends once every link has passed it, and no sooner than it would alone."""
        env, phone, deadline_s = self._shared.env, self._phone, self._deadline_s
        if not links or start_s >= deadline_s:
            return alone_s
        for link in links:
            link.book(phone, start_s, size)
        yield Timeout(env, max(min(alone_s, deadline_s) - env.now, 0))
        ends_s = [alone_s]
        for link in links:
            ends_s.append(link.ended_s(phone, env.now) or (yield from link.wait(phone, deadline_s)))
        return max(ends_s)

    def _cut_short(self, start_s: float, end_s: float, size: int, direction: int) -> None:
        """The radio is held until the deadline, having passed its share of the bytes."""
        stop_s = max(min(end_s, self._deadline_s), start_s)
        passed = round(size * (stop_s - start_s) / (end_s - start_s + SAME_INSTANT_S))
        self._meter.modem.carry(start_s, stop_s, passed, direction)
        self._meter.traffic[direction] += passed

    def _too_late(self) -> CallError:
        self._meter.now_s = self._deadline_s
        cut_off = self._line.broken_until_s >= self._deadline_s
        return CallError("no-coverage" if cut_off else "deadline")


def _in_the_way(links: Links, start_s: float, size: int) -> Links:
    """The links that a packet cannot slip through. A comprehension would cost twice as much."""
    crowded: Links = ()
    for link in links:
        if not link.slips(start_s, size):
            crowded += (link,)
    return crowded
