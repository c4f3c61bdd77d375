import os
import re
import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from queue import SimpleQueue
from threading import Event

import pytest
from typer.testing import CliRunner

from placebits.cli.main import app
from placebits_cloud.building.build import build_index
from placebits_cloud.building.changes import add_photos, remove_photos
from placebits_cloud.building.options import BuildOptions
from placebits_cloud.index.index import Index
from placebits_core.rpc.endpoint import Endpoint
from placebits_edge.client import Client
from placebits_edge.storage import Storage
from placebits_proto import services_pb2 as pb
from placebits_proto.services_pb2_grpc import CloudServiceStub
from tests.services.asking import asked_locally, asker, fails_with
from tests.serving import NGINX, PLACEBITS, balancer, cloud_server, eventually


@pytest.fixture(scope="module")
def folder(index, tmp_path_factory):
    return Path(shutil.copytree(index.folder, tmp_path_factory.mktemp("served") / "index"))


@pytest.fixture(scope="module")
def pair(folder):
    """Two workers, on an index that the tests may change."""
    with cloud_server(folder, workers=2) as server:
        yield server


def test_a_rebuilt_index_is_taken_up_without_failing_a_query(pair, folder, index, city, photos):
    def ask_until_rebuilt(photo):
        with Client(pair.address, storage=Storage()) as client:
            ask = asker(client, photo)
            seen = [ask()]
            while not rebuilt.wait(0.005):
                seen.append(ask())
            return [*seen, ask()]

    rebuilt, loads = Event(), pair.metric("index_loads_total", result="taken")
    old = [asked_locally(Index.open(folder), photo).response for photo in photos[::3]]
    with ThreadPoolExecutor() as threads:
        asking = threads.map(ask_until_rebuilt, photos[::3])
        try:
            options = BuildOptions(regions=1, seed=1, vocabulary=index.folder)
            new_index = build_index(city.manifest, folder, options).index
            eventually(lambda: pair.metric("index_loads_total", result="taken") == loads + 2)
        finally:
            rebuilt.set()
    for seen, photo, before in zip(asking, photos[::3], old, strict=True):
        after = asked_locally(new_index, photo).response
        assert seen[0] == before != after == seen[-1]
        assert seen == [before] * seen.count(before) + [after] * seen.count(after)


def test_a_landmark_is_removed_and_added_back_while_served(index, city, photos, tmp_path):
    def served(change):
        expected = asked_locally(change.index, photo).response
        eventually(lambda: ask() == expected)
        return [match.landmark for match in expected.matches]

    photo = photos[0]
    built = build_index(city.manifest, tmp_path, BuildOptions(regions=2, vocabulary=index.folder))
    with cloud_server(tmp_path) as server, Client(server.address, storage=Storage()) as client:
        ask = asker(client, photo)
        best = served(built)[0]
        assert best not in served(remove_photos(tmp_path, [best]))
        assert best in served(add_photos(tmp_path, city.manifest))


def test_a_half_copied_index_waits_for_the_rest(pair, folder, photos):
    served = Index.open(folder)
    query, response, _ = asked_locally(served, photos[0])
    idf = served.store.put(b"the file that comes last", ".npy")
    (folder / "files" / idf).write_bytes(b"the file th")
    loads = pair.metric("index_loads_total", result="taken")
    served.manifest.model_copy(update={"idf": idf}).publish(folder)
    eventually(lambda: pair.metric("index_loads_total", result="refused") == 2)
    with Client(pair.address) as client:
        assert client.call(query) == response
    assert pair.metric("index_loads_total", result="taken") == loads
    served.store.put(b"the file that comes last", ".npy")
    eventually(lambda: pair.metric("index_loads_total", result="taken") == loads + 2)


def test_a_killed_worker_is_replaced_and_its_counts_survive(pair, photos):
    with Client(pair.address, storage=Storage()) as client:
        ask = asker(client, photos[0])
        answer, counted = ask(), pair.metric("queries_total")
        os.kill(pair.workers[0], signal.SIGKILL)
        eventually(lambda: pair.metric("worker_restarts_total") == 1)
        assert ask() == answer
    eventually(lambda: pair.metric("workers") == 2)
    assert pair.metric("queries_total") == counted + 1


def test_a_port_in_use_is_an_error_even_if_its_workers_share_it(pair, folder):
    command = [PLACEBITS, "serve", "cloud", folder, "--listen", pair.address, "--workers", "2"]
    second = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (second.returncode, second.stdout) == (2, "")
    assert re.fullmatch(r"Error: Cannot listen on \S+ The port is in use\. .*\n", second.stderr)


def test_a_folder_that_is_no_index_is_one_clear_error(tmp_path):
    command = [PLACEBITS, "serve", "cloud", tmp_path, "--listen", "127.0.0.1:0", "--workers", "1"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert result.returncode == 2
    assert re.fullmatch(r"Error: \S+ is not an index\. .*\n", result.stderr)


@pytest.mark.parametrize(
    "line",
    [
        "serve cloud nowhere --max-wait inf",
        "serve cloud nowhere --max-wait nan",
        "search nowhere photo.jpg --refine 5000000000",
        "search nowhere photo.jpg --top 5000000000",
    ],
)
def test_a_number_out_of_range_is_refused_by_name(line):
    result = CliRunner().invoke(app, line.split())
    assert (result.exit_code, line.split()[-2] in result.stderr) == (2, True)


def test_a_damaged_region_fails_alone_and_sigterm_ends_idle_streams(index, photos, tmp_path):
    shutil.copytree(index.folder, tmp_path, dirs_exist_ok=True)
    postings = index.shard_entry(index.codec(), 0).postings
    (tmp_path / "files" / postings).write_bytes(b"rot")
    query, response, _ = asked_locally(index, photos[0])
    with cloud_server(tmp_path) as server, Endpoint(server.address).channel() as channel:
        stub, messages = CloudServiceStub(channel), SimpleQueue()
        with fails_with("DATA_LOSS", "A file on the server is damaged."):
            stub.GetCodebook(pb.GetCodebookRequest())
        assert postings in server.log_file.read_text()
        replies = stub.Session(iter(messages.get, None))
        messages.put(pb.SessionRequest(query=query))
        assert next(replies).result == response
        server.process.terminate()
        with fails_with("UNAVAILABLE", "The server is stopping"):  # not cut off after the grace
            next(replies)
        messages.put(None)
        assert server.process.wait() == 0


@pytest.mark.skipif(not NGINX, reason="nginx is not installed")
def test_nginx_keeps_a_region_on_one_replica_and_outlives_it(cloud, index, photos):
    def searches():
        return [each.metric("calls_total", method="Search") for each in (cloud, other)]

    def ten_more():
        before = searches()
        assert [ask() for _ in range(10)] == [answer] * 10
        return sorted(now - then for now, then in zip(searches(), before, strict=True))

    answer = asked_locally(index, photos[0]).response
    with cloud_server(index.folder) as other, balancer(cloud, other) as front:
        with Client(front, storage=Storage(), region_header=True) as client:
            ask = asker(client, photos[0])
            assert ten_more() == [0, 10]
        with Client(front, storage=Storage()) as client:
            ask = asker(client, photos[0])
            assert any(ten_more()[0] for _ in range(5))
            other.kill()
            assert [ask() for _ in range(30)] == [answer] * 30
