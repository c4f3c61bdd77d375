"""The cloud on a large generated index, beside itself on a small one.

For indexes already built: python -m benchmarks.search_scale SMALL_INDEX N LARGE_INDEX N
"""

import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from benchmarks import servers
from benchmarks.rows import Row, table
from benchmarks.search_queries import BATCH, asked, batches
from benchmarks.timing import cpu_s, side_by_side
from placebits_cloud.cloud import Cloud
from placebits_cloud.index.index import Index
from placebits_core.inputs.collection import read_queries
from placebits_core.rpc.endpoint import Endpoint
from placebits_proto import services_pb2 as pb
from placebits_proto.services_pb2_grpc import CloudServiceStub

QUERIES, ROUNDS = 4096, 5

Generated = tuple[Path, int]  # an index, and the N of its source, generated:N


class Subject:
    def __init__(self, index: Path, photos: int) -> None:
        self.folder, self.name, self.cloud = index, f"{photos:,} photos", Cloud(Index.open(index))
        records = read_queries(Path(f"generated:{photos}"))
        self.queries = [each.query for each in asked(self.cloud, records, "projection", QUERIES)]
        self.firsts = list({query.codebook: query for query in self.queries}.values())

    def search(self) -> None:
        for query in self.queries:
            self.cloud.search(query)

    def first_touch_s(self) -> float:
        fresh = Cloud(self.cloud.index)
        return cpu_s(lambda: list(fresh.search_many(self.firsts))) / len(self.firsts)

    def start(self, stack: ExitStack) -> tuple[servers.Server, float, float]:
        """A server with every region loaded; the CPU-seconds and seconds to its first answer."""
        started_s = time.monotonic()
        server = stack.enter_context(servers.cloud(self.folder))
        with Endpoint(server.address).channel() as channel:
            stub = CloudServiceStub(channel)
            assert stub.Search(self.queries[0]).matches
            spent = server.cpu_s(), time.monotonic() - started_s
            stub.BatchSearch(pb.BatchSearchRequest(queries=self.firsts))
        return server, *spent

    def rpc(self, mode: str) -> servers.Rpc:
        if mode != "batch":
            return servers.searching(mode, self.queries)
        requests = [pb.BatchSearchRequest(queries=part) for part in batches(self.queries)]
        return servers.Rpc(servers.CLOUD, "BatchSearch", [r.SerializeToString() for r in requests])


def rows(small: Generated, large: Generated) -> Iterator[Row]:
    subjects = Subject(*large), Subject(*small)

    def row(what: str, times_s: Sequence[float], units: int = 1, note: str = "") -> Row:
        ours_s, peer_s = (time_s / units for time_s in times_s)
        return Row(f"{what}, {subjects[0].name}", ours_s, subjects[1].name, peer_s, note)

    regions = " against ".join(f"{len(each.firsts):,}" for each in subjects) + " regions asked"
    yield row("A query", side_by_side(*(each.search for each in subjects)), QUERIES, regions)
    yield row("A region's first query", [each.first_touch_s() for each in subjects])
    with ExitStack() as stack:
        running, starts_s, waits_s = zip(*(each.start(stack) for each in subjects), strict=True)
        waits = "{:.1f} s against {:.1f} s of wall time".format(*waits_s)
        yield row("`serve cloud` to its first answer", starts_s, note=waits)
        for mode, units in {"unary": 1, "stream": 1, "batch": BATCH}.items():
            rpcs = [
                (each.rpc(mode), server) for each, server in zip(subjects, running, strict=True)
            ]
            rounds = [[rpc.round(server)[0] for rpc, server in rpcs] for _ in range(ROUNDS)]
            yield row(
                f"A query over gRPC, {mode}", [*map(median, zip(*rounds, strict=True))], units
            )


if __name__ == "__main__":
    small_index, small_photos, large_index, large_photos = sys.argv[1:]
    print(
        table(rows((Path(small_index), int(small_photos)), (Path(large_index), int(large_photos))))
    )
