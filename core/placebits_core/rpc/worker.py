"""One process of a service: a gRPC server with health and reflection, which ends gracefully."""

import asyncio
import gc
import multiprocessing
import os
import shutil
import signal
import sys
import time
from collections.abc import AsyncIterator, Coroutine, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import ClassVar, Protocol

import grpc
import uvloop
from google.protobuf.descriptor import ServiceDescriptor
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from placebits_core.errors import PlacebitsError
from placebits_core.rpc.addresses import Address
from placebits_core.rpc.admission import Backlog
from placebits_core.rpc.calls import Calls, Handler, call_metrics
from placebits_core.rpc.listener import Listener
from placebits_core.rpc.logs import log, log_as_json
from placebits_core.rpc.metrics import Cells, Family, Series, Tally

GRACE_S = 3.0  # for calls under way at a shutdown

Handlers = dict[str, Handler]


class Service(Protocol):
    """A service's settings. They are pickled to each worker, which starts the service from them."""

    descriptor: ClassVar[ServiceDescriptor]
    metrics: ClassVar[Sequence[Family]]
    max_request_bytes: ClassVar[int]

    @property
    def max_pending_calls(self) -> int:
        """That gRPC holds for the event loop. It turns away any more itself, as CANCELLED."""

    def running(self, calls: Calls, cells: Cells) -> AbstractAsyncContextManager[Handlers]: ...


def metrics_of(service: Service) -> list[Family]:
    return [
        *call_metrics(list(service.descriptor.methods_by_name)),
        Family("workers", "gauge", "Workers that are serving."),
        Family("worker_restarts", "counter", "Workers that died and were replaced."),
        Family("worker_cpu_seconds", "counter", "CPU time of the workers, added each second."),
        *service.metrics,
    ]


@dataclass(frozen=True)
class Worker:
    service: Service
    listener: Listener
    address: Address  # with its port chosen
    shares_port: bool
    private_folder: str  # closed to other users, for the socket on which a worker calls itself
    tally: Tally
    log_level: str

    def run(self, number: int, report: Connection) -> None:
        """Serve until told to stop. Reports None once it is serving, or else why it cannot."""
        log_as_json(self.log_level)
        _let_threads_finish()
        try:
            uvloop.run(self._serve(number, report))
        except (PlacebitsError, OSError) as mistake:
            with suppress(BrokenPipeError):  # the supervisor was killed
                report.send(str(mistake))
        if (supervisor := multiprocessing.parent_process()) and not supervisor.is_alive():
            shutil.rmtree(self.private_folder, ignore_errors=True)
        os._exit(0)  # unloading the compiled libraries takes longer than all the rest

    async def _serve(self, number: int, report: Connection) -> None:
        service, cells = self.service, self.tally.row(number)
        name, methods = service.descriptor.full_name, list(service.descriptor.methods_by_name)
        own_address = f"unix:{self.private_folder}/{os.getpid()}"
        backlog = Backlog(grpc.aio.insecure_channel(own_address, [("grpc.enable_http_proxy", 0)]))
        calls = Calls(methods, self.listener.token, cells, backlog)
        async with service.running(calls, cells) as handlers:
            server = grpc.aio.server(
                handlers=[grpc.method_handlers_generic_handler(name, handlers)],
                options=self._options(),
            )
            checks = await _add_standard_services(server, name)
            self.listener.attach(server, self.address)
            server.add_insecure_port(own_address)
            stop = _told_to_stop()
            gc.collect()
            gc.freeze()  # or each full collection would stall calls to walk numba's objects
            await server.start()
            cells["workers"][0] = 1
            log("worker ready", worker=number)
            report.send(None)
            async with in_background(_count_cpu(cells["worker_cpu_seconds"])):
                await stop.wait()
            await checks.enter_graceful_shutdown()
            calls.end_streams()
            await server.stop(GRACE_S)

    def _options(self) -> list[tuple[str, int]]:
        return [
            ("grpc.so_reuseport", int(self.shares_port)),
            ("grpc.max_receive_message_length", self.service.max_request_bytes),
            ("grpc.server.max_pending_requests", self.service.max_pending_calls),
            ("grpc.server.max_pending_requests_hard_limit", self.service.max_pending_calls),
            ("grpc.enable_channelz", 0),
            ("grpc.http2.bdp_probe", 0),  # its pings would wake a phone's radio
        ]


async def _add_standard_services(server: grpc.aio.Server, name: str) -> health.aio.HealthServicer:
    checks = health.aio.HealthServicer()
    await checks.set(name, health_pb2.HealthCheckResponse.SERVING)
    health_pb2_grpc.add_HealthServicer_to_server(checks, server)
    names = [name, health.SERVICE_NAME, reflection.SERVICE_NAME]
    reflection.enable_server_reflection(names, server)
    return checks


def _let_threads_finish() -> None:
    """gRPC's threads wake each other for every message. Told that a woken thread need not push a
    running one aside, Linux lets messages gather, which saves up to a third of a stream's CPU."""
    if sys.platform == "linux":
        with suppress(OSError):  # some sandboxes forbid it
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))


def _told_to_stop() -> asyncio.Event:
    """By SIGTERM, or by the death of the supervisor: no orphan keeps the port."""
    stop, loop = asyncio.Event(), asyncio.get_running_loop()
    loop.add_signal_handler(signal.SIGTERM, stop.set)
    if supervisor := multiprocessing.parent_process():

        def orphaned() -> None:
            loop.remove_reader(supervisor.sentinel)
            stop.set()

        loop.add_reader(supervisor.sentinel, orphaned)
    return stop


async def _count_cpu(cpu_seconds: Series) -> None:
    inherited_s = cpu_seconds[0]
    while True:
        cpu_seconds[0] = inherited_s + time.process_time()
        await asyncio.sleep(1)


@asynccontextmanager
async def in_background(work: Coroutine[None, None, None]) -> AsyncIterator[None]:
    task = asyncio.create_task(work)
    try:
        yield
    finally:
        task.cancel()
