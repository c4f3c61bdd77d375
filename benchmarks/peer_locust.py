"""One run of Locust for loadtester.py, which sends the job on stdin."""

import json
import logging
import os
import pickle
import sys
import time
from itertools import cycle

import gevent
import grpc
import locust
from grpc.experimental.gevent import init_gevent
from locust.env import Environment

SERVICE = "/placebits.v1.CloudService"
WARM_UP_S = 0.5

address, streams, messages, users, seconds = pickle.load(sys.stdin.buffer)
logging.disable(logging.WARNING)
init_gevent()
channel = grpc.insecure_channel(address, [("grpc.enable_retries", 0), ("grpc.http2.bdp_probe", 0)])
search, upcoming = channel.unary_unary(f"{SERVICE}/Search"), cycle(messages)


class Phone(locust.User):
    @locust.task
    def query(self) -> None:
        """One long task, which spares Locust its choice of the next."""
        ask, fire = (
            self.session() if streams else search,
            self.environment.events.request.fire,
        )
        for message in upcoming:
            started = time.perf_counter()
            size = len(ask(message))
            elapsed_ms = 1000 * (time.perf_counter() - started)
            fire(request_type="grpc", name="ask", response_time=elapsed_ms, response_length=size)

    def session(self):
        outbox = gevent.queue.SimpleQueue()
        replies = channel.stream_stream(f"{SERVICE}/Session")(iter(outbox.get, None))

        def ask(message: bytes) -> bytes:
            outbox.put(message)
            return next(replies)

        return ask


environment = Environment(user_classes=[Phone])
environment.create_local_runner().start(users, spawn_rate=10_000)
gevent.sleep(WARM_UP_S)
total = environment.stats.total
before = total.num_requests, time.process_time(), time.monotonic()
gevent.sleep(seconds)
calls = total.num_requests - before[0]
spent = time.process_time() - before[1], time.monotonic() - before[2]
print(json.dumps([calls / each_s for each_s in spent]), flush=True)
os._exit(0)  # grpcio under gevent can hang while closing its streams
