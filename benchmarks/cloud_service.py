"""Queries per server CPU-second, beside a gRPC server that does nothing. Linux only.

Usage: python benchmarks/cloud_service.py INDEX MANIFEST YARDSTICK [--rounds N] [--codec NAME]

YARDSTICK is a script that takes `unary` or `stream` and prints an empty handler's calls per server
CPU-second. Its runs alternate with ours, and each figure is the median of the rounds. The server
keeps no answers, and its CPU time is that of every thread of the supervisor and its one worker.
"""

import argparse
import asyncio
import json
import os
import subprocess
import sys
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from typing import Any

import grpc
import uvloop

from placebits_core.collection import read_queries
from placebits_core.rpc.endpoint import Endpoint
from placebits_edge.client import Client
from placebits_edge.identification import identifying
from placebits_edge.settings import PhoneSettings
from placebits_edge.steps import drive
from placebits_edge.storage import Storage
from placebits_proto import services_pb2 as pb

CALLERS, CALLS_EACH, BATCH, BATCHES_EACH = 32, 1000, 256, 30
PLACEBITS = str(Path(sys.executable).with_name("placebits"))
SERVICE = "/placebits.v1.CloudService"
YARDSTICK_MODES = {"unary": "unary", "stream": "stream", "batch": "unary"}


def encoded_queries(address: str, manifest: Path, codec: str) -> list[pb.SearchRequest]:
    with Client(address, PhoneSettings(codec), Storage()) as client:
        photos = read_queries(manifest)[:100]
        places = [(each.lat, each.lon) if each.lat and each.lon else None for each in photos]
        return [
            drive(identifying(client.phone, photo.path, place, 3, False), client.call).query
            for photo, place in zip(photos, places, strict=True)
        ]


async def unary(channel: grpc.aio.Channel, queries: list[pb.SearchRequest]) -> int:
    search: Any = channel.unary_unary(f"{SERVICE}/Search")
    for query in islice(cycle([query.SerializeToString() for query in queries]), CALLS_EACH):
        await search(query)
    return CALLS_EACH


async def stream(channel: grpc.aio.Channel, queries: list[pb.SearchRequest]) -> int:
    session: Any = channel.stream_stream(f"{SERVICE}/Session")()
    messages = [pb.SessionRequest(query=query).SerializeToString() for query in queries]
    for message in islice(cycle(messages), CALLS_EACH):
        await session.write(message)
        assert await session.read()
    await session.done_writing()
    return CALLS_EACH


async def batch(channel: grpc.aio.Channel, queries: list[pb.SearchRequest]) -> int:
    search: Any = channel.unary_unary(f"{SERVICE}/BatchSearch")
    request = pb.BatchSearchRequest(queries=islice(cycle(queries), BATCH)).SerializeToString()
    for _ in range(BATCHES_EACH):
        await search(request)
    return BATCH * BATCHES_EACH


async def load(address: str, mode: str, queries: list[pb.SearchRequest]) -> int:
    caller = {"unary": unary, "stream": stream, "batch": batch}[mode]
    async with Endpoint(address).async_channel() as channel:
        return sum(await asyncio.gather(*(caller(channel, queries) for _ in range(CALLERS))))


def cpu_seconds(pids: list[int]) -> float:
    fields = [Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split() for pid in pids]
    return sum(int(each[11]) + int(each[12]) for each in fields) / os.sysconf("SC_CLK_TCK")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("index", "manifest", "yardstick"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--codec", default="")
    given = parser.parse_args()
    command = [PLACEBITS, "serve", "cloud", str(given.index), "--json"]
    command += ["--listen=127.0.0.1:0", "--workers=1", "--max-wait=60", "--log-level=error"]
    ours: dict[str, list[float]] = {mode: [] for mode in YARDSTICK_MODES}
    empty: dict[str, list[float]] = {"unary": [], "stream": []}
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout
            serving = json.loads(server.stdout.readline())
            address, pids = serving["address"], [server.pid, *serving["workers"]]
            queries = encoded_queries(address, given.manifest, given.codec)
            for mode in [*ours] * given.rounds:
                if mode in empty:
                    printed = subprocess.check_output([sys.executable, given.yardstick, mode])
                    empty[mode].append(float(printed))
                before_s = cpu_seconds(pids)
                answered = uvloop.run(load(address, mode, queries))
                ours[mode].append(answered / (cpu_seconds(pids) - before_s))
        finally:
            server.terminate()
    for mode, beside in YARDSTICK_MODES.items():
        rate, ceiling = median(ours[mode]), median(empty[beside])
        print(f"{mode:6} {rate:9,.0f}   empty {beside:6} {ceiling:7,.0f}   {rate / ceiling:5.2f}×")


if __name__ == "__main__":
    main()
