"""Servers on loopback, and what it costs them to answer calls."""

import asyncio
import json
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path
from statistics import fmean, median
from typing import Any

import grpc
import uvloop

from benchmarks.processes import PLACEBITS
from benchmarks.timing import process_cpu_s
from placebits_core.geography import DEFAULT_ACCURACY_M
from placebits_core.inputs.listing import PhotoRecord
from placebits_core.rpc.endpoint import Endpoint
from placebits_edge.client import Client
from placebits_edge.storage import Storage
from placebits_proto import services_pb2 as pb
from placebits_sim.loadtest.workload import Workload, shots_of

CLOUD, EDGE = "placebits.v1.CloudService", "placebits.v1.EdgeService"
BATCH, SAMPLED_PHOTOS = 256, 100
ROUND_S, ROUNDS = 0.5, 3


@dataclass(frozen=True)
class Server:
    address: str
    pids: list[int]  # its own, and then its workers'

    def cpu_s(self) -> float:
        return sum(map(process_cpu_s, self.pids))


@dataclass(frozen=True)
class Rpc:
    """A method, and the serialised requests that its callers send in turn."""

    service: str
    method: str
    requests: Sequence[bytes]
    streams: bool = False
    callers: int = 32

    @property
    def path(self) -> str:
        return f"/{self.service}/{self.method}"

    async def _call_until(self, channel: grpc.aio.Channel, end_s: float, first: int) -> list[int]:
        sizes = []
        stream: Any = channel.stream_stream(self.path)() if self.streams else None
        unary: Any = channel.unary_unary(self.path)
        for request in islice(cycle(self.requests), first, None):
            if stream:
                await stream.write(request)
            sizes.append(len(await (stream.read() if stream else unary(request))))
            if time.monotonic() > end_s:
                break
        if stream:
            await stream.done_writing()
        return sizes

    async def _load(self, address: str) -> list[int]:
        async with Endpoint(address).async_channel() as channel:
            end_s, stride = time.monotonic() + ROUND_S, len(self.requests) // self.callers
            callers = (self._call_until(channel, end_s, n * stride) for n in range(self.callers))
            return [size for sizes in await asyncio.gather(*callers) for size in sizes]

    def round(self, server: Server) -> tuple[float, float]:
        """The server's CPU-seconds for each call, and the mean bytes of a reply."""
        before_s = server.cpu_s()
        sizes = uvloop.run(self._load(server.address))
        return (server.cpu_s() - before_s) / len(sizes), fmean(sizes)

    def beside_empty(self, server: Server) -> tuple[float, float, int]:
        """A call's CPU-seconds there and on a server that only replies, and the reply's bytes."""
        reply_bytes = round(self.round(server)[1])
        with empty(self, reply_bytes) as peer:
            rounds = [(self.round(server)[0], self.round(peer)[0]) for _ in range(ROUNDS)]
        ours_s, empty_s = map(median, zip(*rounds, strict=True))
        return ours_s, empty_s, reply_bytes


@contextmanager
def _started(*command: object) -> Iterator[Server]:
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout
            ready = json.loads(process.stdout.readline())
            yield Server(ready["address"], [process.pid, *ready["workers"]])
        finally:
            process.terminate()


def _service(*arguments: object) -> AbstractContextManager[Server]:
    quietly = "--listen=127.0.0.1:0", "--log-level=error", "--json"
    return _started(PLACEBITS, "serve", *arguments, *quietly)


def cloud(index: Path, max_wait_s: float = 60) -> AbstractContextManager[Server]:
    """With one worker, which by default refuses nothing."""
    return _service("cloud", index, "--workers=1", f"--max-wait={max_wait_s}")


def edge(behind: Server) -> AbstractContextManager[Server]:
    return _service("edge", f"--cloud={behind.address}")


def empty(rpc: Rpc, reply_bytes: int) -> AbstractContextManager[Server]:
    method = rpc.service, rpc.method, "stream" if rpc.streams else "unary"
    return _started(sys.executable, "-m", "benchmarks.peer_grpc", *method, reply_bytes)


def workload(server: Server, photos: Sequence[PhotoRecord]) -> Workload:
    """Queries as the load tester makes them: real codes, with noisy fixes."""
    with Client(server.address, storage=Storage()) as client:
        pool = Workload(client)
        pool.add_rounds(shots_of(photos, SAMPLED_PHOTOS, DEFAULT_ACCURACY_M, seed=0))
        return pool


def searching(mode: str, queries: Sequence[pb.SearchRequest]) -> Rpc:
    """`mode` is unary, stream or batch."""
    method, requests = {
        "unary": ("Search", queries),
        "stream": ("Session", [pb.SessionRequest(query=query) for query in queries]),
        "batch": ("BatchSearch", [pb.BatchSearchRequest(queries=islice(cycle(queries), BATCH))]),
    }[mode]
    return Rpc(CLOUD, method, [each.SerializeToString() for each in requests], mode == "stream")


def searches_of(pool: Workload) -> list[pb.SearchRequest]:
    return [pb.SearchRequest.FromString(each.search) for each in pool.encoded]
