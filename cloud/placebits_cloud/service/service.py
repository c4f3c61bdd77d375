"""The cloud service's settings. The supervisor imports only this, and so stays small."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from google.protobuf.descriptor import ServiceDescriptor

from placebits_core.rpc.calls import Calls
from placebits_core.rpc.metrics import Cells, Family
from placebits_core.rpc.worker import Handlers, in_background
from placebits_proto import services_pb2 as pb

OUTCOMES = [name.removeprefix("OUTCOME_").lower() for name in pb.Outcome.keys()[1:]]
SLOW_CALLS_PER_S = 2000  # what even a slow core answers of compact queries


@dataclass(frozen=True)
class CloudService:
    index: Path
    max_wait_s: float = 0.5  # in a queue, beyond which batches and costly queries are refused

    descriptor: ClassVar[ServiceDescriptor] = pb.DESCRIPTOR.services_by_name["CloudService"]
    max_request_bytes: ClassVar[int] = 4 * 2**20
    metrics: ClassVar[Sequence[Family]] = (
        Family("queries", "counter", "Queries answered, in any call.", {"outcome": OUTCOMES}),
        Family("index_loads", "counter", "New indexes met.", {"result": ["taken", "refused"]}),
    )

    @property
    def max_pending_calls(self) -> int:
        return min(max(round(self.max_wait_s * SLOW_CALLS_PER_S), 100), 100_000)

    @asynccontextmanager
    async def running(self, calls: Calls, cells: Cells) -> AsyncIterator[Handlers]:
        from placebits_cloud.index.store import DamagedIndexError
        from placebits_cloud.service.live_index import LiveIndex
        from placebits_cloud.service.methods import Methods

        calls.damage = (DamagedIndexError,)
        live = LiveIndex(self.index, cells["index_loads"])
        async with in_background(live.watch()):
            yield Methods(live, calls, cells["queries"], self.max_wait_s).handlers()
