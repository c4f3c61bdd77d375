"""The cloud service under load while things go wrong. Linux only; it needs two idle cores.

Usage: python -m benchmarks.service_faults INDEX OTHER_INDEX MANIFEST [TRIAL...]

OTHER_INDEX is a different build from the same photos. The load is `placebits loadtest`, which
repeats no failed call, and a few Python clients that ask without pause and retry as phones do.
"""

import argparse
import json
import os
import shutil
import signal
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from threading import Event
from typing import Any

from placebits_cloud.index.index import Index
from placebits_core.errors import PlacebitsError
from placebits_core.inputs.collection import read_queries
from placebits_core.inputs.listing import PhotoRecord
from placebits_core.rpc.endpoint import Endpoint
from placebits_edge.client import Client
from placebits_edge.storage import Storage
from placebits_proto.services_pb2_grpc import CloudServiceStub
from tests.services.asking import asker
from tests.serving import PLACEBITS, Server, balancer, cloud_server, eventually

STEADY_QPS, STEADY_S, PHONES = 500, 10, 4


@dataclass(frozen=True)
class Bench:
    index: Path
    other_index: Path
    manifest: Path

    def load(self, address: str) -> dict[str, Any]:
        command = [PLACEBITS, "loadtest", address, f"--photos={self.manifest}", "--json"]
        command += [f"--rate={STEADY_QPS}", f"--duration={STEADY_S}"]
        result: dict[str, Any] = json.loads(subprocess.run(command, stdout=subprocess.PIPE).stdout)
        return result

    def disturbed(self, address: str, server: Server, fault: Callable[[], object]) -> str:
        """A steady load, with a fault once the server is well into it."""

        def phone(photo: PhotoRecord) -> Counter[str]:
            fates: Counter[str] = Counter()
            with Client(address, storage=Storage()) as client:
                ask = asker(client, photo)
                while not loading.done():
                    try:
                        fates["answered"] += bool(ask().matches)
                    except PlacebitsError:
                        fates["failed"] += 1
            return fates

        with ThreadPoolExecutor(1 + PHONES) as threads:
            loading = threads.submit(self.load, address)
            eventually(lambda: server.metric("queries_total") > STEADY_QPS)
            phones = threads.map(phone, read_queries(self.manifest)[:PHONES])
            time.sleep(2)
            fault()
        shown = "sent", "errors_by_cause", "changed_answers", "top1"
        tester = {key: loading.result()[key] for key in shown}
        return f"tester {tester}, phones {dict(sum(phones, Counter()))}"

    def swap(self) -> None:
        def rebuild() -> None:
            for file in (self.other_index / "files").iterdir():
                if not (folder / "files" / file.name).exists():  # a worker may have it mapped
                    shutil.copy(file, folder / "files")
            Index.open(self.other_index).manifest.publish(folder)

        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(shutil.copytree(self.index, Path(scratch, "index")))
            with cloud_server(folder, workers=2) as server:
                print("index swapped:", self.disturbed(server.address, server, rebuild))

    def worker(self) -> None:
        def kill() -> None:
            os.kill(server.workers[0], signal.SIGKILL)
            started = time.monotonic()
            eventually(lambda: server.metric("worker_restarts_total"))
            eventually(lambda: server.metric("workers") == 2)
            print(f"worker replaced in {time.monotonic() - started:.1f} s")

        with cloud_server(self.index, workers=2) as server:
            print("worker killed:", self.disturbed(server.address, server, kill))

    def replica(self) -> None:
        with (
            cloud_server(self.index) as doomed,
            cloud_server(self.index) as other,
            balancer(doomed, other) as front,
        ):
            print("replica killed:", self.disturbed(front, doomed, doomed.kill))

    def sigterm(self) -> None:
        def terminate() -> None:
            started = time.monotonic()
            server.process.terminate()
            server.process.wait()
            print(f"SIGTERM with {len(idle)} idle streams: {time.monotonic() - started:.2f} s")

        with cloud_server(self.index) as server, Endpoint(server.address).channel() as channel:
            done, stub = Event(), CloudServiceStub(channel)
            idle = [stub.Session(iter(done.wait, True)) for _ in range(200)]
            eventually(lambda: server.metric("open_streams") == len(idle))
            self.disturbed(server.address, server, terminate)
            done.set()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("index", "other_index", "manifest"):
        parser.add_argument(name, type=Path)
    parser.add_argument("trials", nargs="*")
    given = parser.parse_args()
    bench = Bench(given.index, given.other_index, given.manifest)
    for trial in given.trials or ["swap", "worker", "replica", "sigterm"]:
        getattr(bench, trial)()
