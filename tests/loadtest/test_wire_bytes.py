"""The simulator's bytes, against those that a relay counts between a real client and server.

A relay sees what TCP carries. The TCP/IP headers that the simulator adds to that are not checked.
"""

import select
import socket
import time
from contextlib import contextmanager, suppress
from dataclasses import replace
from queue import SimpleQueue
from threading import Event, Thread

import numpy as np
import pytest

from placebits_core.inputs.collection import read_queries
from placebits_core.rpc.addresses import Address
from placebits_proto import services_pb2 as pb
from placebits_proto.services_pb2_grpc import CloudServiceStub
from placebits_sim.network.wire import DOWN, HEADER_BYTES, UP, handshake_bytes, message_bytes
from placebits_sim.scenario import Scenario
from placebits_sim.simulation.simulate import simulate
from tests.services.asking import asked_locally

SEARCH_PATH = "/placebits.v1.CloudService/Search"
CALLS = 10
QUIET_S = 0.03  # after each call: a phone's calls are far apart, and share no frames


@contextmanager
def relayed(endpoint):
    """A stub that reaches the server through a relay, and a function that gives the bytes up and
    down since it was last called."""
    counts, done = np.zeros(2), Event()

    def relay():
        phone, server = (
            listener.accept()[0],
            socket.create_connection(Address.parse(endpoint.address)),
        )
        with phone, server, suppress(OSError):
            for end in (phone, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while not done.is_set():
                for source in select.select([phone, server], [], [], 0.05)[0]:
                    if not (data := source.recv(2**16)):
                        return
                    counts[UP if source is phone else DOWN] += len(data)
                    (server if source is phone else phone).sendall(data)

    def counted():
        time.sleep(QUIET_S)
        since, counts[:] = counts.copy(), 0
        return since

    with socket.create_server(("127.0.0.1", 0)) as listener:
        Thread(target=relay, daemon=True).start()
        with replace(
            endpoint, address=f"127.0.0.1:{listener.getsockname()[1]}"
        ).channel() as channel:
            yield CloudServiceStub(channel), counted
        done.set()


def caller(stub, connection):
    if connection == "warm":
        return lambda query: stub.Search(query, timeout=30)
    outbox = SimpleQueue()
    replies = stub.Session(iter(outbox.get, None))

    def ask(query):
        outbox.put(pb.SessionRequest(query=query))
        return next(replies)

    return ask


def mean_bytes(call, request, counted):
    """On a connection that has carried such calls before."""
    for _ in range(3):
        call(request)
    counted()
    return np.mean([call(request) and counted() for _ in range(CALLS)], axis=0)


@pytest.fixture(params=["plain", "tls"])
def endpoint(request):
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize("connection", ["warm", "stream"])
def test_a_simulated_query_has_the_bytes_of_a_real_one(endpoint, index, city, connection):
    calls = {"connection": connection, "tls": endpoint.tls}
    written = {"duration": "20 min", "index": index.folder, "photos": city.manifest}
    written["fleets"] = [{"name": "one", "phones": 1, "link": "wifi", "calls": calls}]
    queries = simulate(Scenario.model_validate(written), parallel=False).queries
    row = queries.filter(status="completed", download_s=0, connect_s=0).row(-1, named=True)
    # Each way there is one packet, and the acknowledgement of the other.
    simulated = np.array([row["uplink_bytes"], row["downlink_bytes"]]) - 2 * HEADER_BYTES
    photo = next(photo for photo in read_queries(city.manifest) if photo.name == row["photo"])
    query = asked_locally(index, replace(photo, lat=row["fix_lat"], lon=row["fix_lon"])).query
    query.ClearField("top")  # a simulated phone leaves the default unsaid
    with relayed(endpoint) as (stub, counted):
        real = mean_bytes(caller(stub, connection), query, counted)
    print(f"simulated {simulated}, counted {real}")
    assert simulated == pytest.approx(real, rel=0.1)


def test_a_photo_and_a_codebook_have_the_bytes_of_real_ones(endpoint, index, city):
    photo = asked_locally(index, read_queries(city.manifest)[0], "jpeg").query
    with relayed(endpoint) as (stub, counted):
        for method, request in [(stub.Search, photo), (stub.GetCodebook, pb.GetCodebookRequest())]:
            sizes = request.ByteSize(), method(request, timeout=30).ByteSize()
            counted()
            method(request, timeout=30)
            real = counted()
            simulated = [message_bytes(sizes[way], way, endpoint.tls) for way in (UP, DOWN)]
            print(f"simulated {simulated}, counted {real}")
            assert sum(simulated) == pytest.approx(sum(real), rel=0.1)


def test_a_new_connection_has_the_bytes_of_a_real_one(endpoint, index, city):
    query = asked_locally(index, read_queries(city.manifest)[0]).query
    with relayed(endpoint) as (stub, counted):
        sizes = query.ByteSize() + len(SEARCH_PATH), stub.Search(query, timeout=30).ByteSize()
        real = counted()
    greetings = np.sum(handshake_bytes(endpoint.tls)[1:], axis=0)  # the first is TCP's own
    simulated = greetings + [message_bytes(sizes[way], way, endpoint.tls) for way in (UP, DOWN)]
    print(f"simulated {simulated}, counted {real}")
    assert simulated == pytest.approx(real, rel=0.1)
