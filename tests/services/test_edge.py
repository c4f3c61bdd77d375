import asyncio
import json
import math
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue

import pytest
from typer.testing import CliRunner

from placebits.cli.main import app
from placebits.local import LocalClient
from placebits_core.errors import PlacebitsError
from placebits_core.rpc.endpoint import Endpoint
from placebits_edge.client import AsyncClient, Client
from placebits_edge.disk_cache import DiskCache
from placebits_edge.edge_client import identify_at_edge
from placebits_edge.identification import Identification, Match
from placebits_edge.settings import PhoneSettings
from placebits_edge.steps import LinkError
from placebits_edge.storage import Storage
from placebits_proto import services_pb2 as pb
from placebits_proto.services_pb2_grpc import EdgeServiceStub
from tests.services.asking import fails_with, place_of
from tests.serving import cloud_server, edge_server, eventually, silent_port


@pytest.fixture(scope="module")
def edge(cloud):
    with edge_server(cloud.address) as server:
        eventually(lambda: "cloud reached" in server.log_file.read_text())
        yield server


@pytest.fixture
def edge_stub(edge):
    with Endpoint(edge.address).channel() as channel:
        yield EdgeServiceStub(channel)


@pytest.fixture(scope="module")
def expected(index, photos):
    local = LocalClient(index.folder)
    return [local.identify(photo.path, place_of(photo)) for photo in photos]


def request_for(photo):
    position = pb.Position(lat=photo.lat, lon=photo.lon)
    return pb.IdentifyRequest(photo=photo.path.read_bytes(), position=position)


def frame_of(photo):
    return pb.IdentifyFramesRequest(frame=request_for(photo))


def identification(response):
    matches = [Match.from_message(match) for match in response.matches]
    return Identification(response.bits, response.unknown, matches)


def test_concurrent_callers_of_an_edge_get_the_local_answers(edge_stub, photos, expected):
    calls = [edge_stub.Identify.future(request_for(photo)) for photo in photos]
    assert [identification(call.result()) for call in calls] == expected


def test_threads_share_a_blocking_client(cloud, photos, expected):
    with Client(cloud.address, storage=Storage()) as client, ThreadPoolExecutor(4) as threads:
        found = threads.map(lambda photo: client.identify(photo.path, place_of(photo)), photos)
        assert list(found) == expected


def test_concurrent_first_queries_share_their_downloads(cloud, photos, expected):
    async def ask():
        async with AsyncClient(cloud.address, storage=Storage()) as client:
            catalogs = await asyncio.gather(
                *(client.call(pb.GetCatalogRequest()) for _ in range(9))
            )
            assert len({id(catalog) for catalog in catalogs}) == 1
            return await asyncio.gather(*(client.identify(p.path, place_of(p)) for p in photos))

    assert asyncio.run(ask()) == expected


def test_refinement_crosses_the_wire(cloud, index, photos):
    settings = PhoneSettings("boost", send_position=False, refine_bytes=600)
    local = LocalClient(index.folder, settings)
    with Client(cloud.address, settings, Storage()) as client:
        found = [client.identify(photo.path, thumbnails=True) for photo in photos]
    assert found == [local.identify(photo.path, thumbnails=True) for photo in photos]
    assert max(each.bits for each in found) > 800  # only a layout is that long


def test_a_second_run_downloads_no_model(cloud, photos, expected, tmp_path):
    chunks = []
    for _ in range(2):
        before = cloud.metric("calls_total", method="GetModel")
        with Client(cloud.address, storage=DiskCache(tmp_path)) as client:
            assert client.identify(photos[0].path, place_of(photos[0])) == expected[0]
        chunks.append(cloud.metric("calls_total", method="GetModel") - before)
    assert chunks[0] > chunks[1] == 0


def test_an_unchanged_frame_is_answered_without_the_cloud(cloud, edge_stub, photos, expected):
    frames = SimpleQueue()
    replies, seen = edge_stub.IdentifyFrames(iter(frames.get, None)), []
    before = cloud.metric("queries_total")
    for photo in (photos[0], photos[0], photos[1]):
        frames.put(frame_of(photo))
        seen.append(next(replies))
    frames.put(None)
    assert not list(replies)
    assert cloud.metric("queries_total") - before == 2
    assert [(reply.frame_number, reply.unchanged, reply.result.bits) for reply in seen] == [
        (0, False, expected[0].bits),
        (1, True, 0),
        (2, False, expected[1].bits),
    ]
    assert seen[1].result.matches == seen[0].result.matches


def test_overtaken_frames_are_skipped_but_never_the_last(edge_stub, photos, expected):
    frames = [frame_of(photos[0])] * 39 + [frame_of(photos[3])]
    replies = list(edge_stub.IdentifyFrames(iter(frames)))
    assert len(replies) < 40
    assert (replies[-1].frame_number, identification(replies[-1].result)) == (39, expected[3])


def test_bad_photos_and_positions_are_the_callers_mistake(edge_stub, photos):
    with fails_with("INVALID_ARGUMENT", "not a JPEG"):
        edge_stub.Identify(pb.IdentifyRequest(photo=b"hello"))
    with fails_with("INVALID_ARGUMENT", "latitude"):
        edge_stub.Identify(pb.IdentifyRequest(photo=b"x", position=pb.Position(lat=math.inf)))
    with fails_with("INVALID_ARGUMENT", "Frame 0: The photo is empty"):
        list(edge_stub.IdentifyFrames(iter([pb.IdentifyFramesRequest()])))
    assert edge_stub.Identify(request_for(photos[0])).matches


def test_search_prints_the_same_for_a_folder_a_cloud_and_an_edge(index, cloud, edge, photos):
    def search(target):
        at = f"{photos[0].lat},{photos[0].lon}"
        result = CliRunner().invoke(
            app, ["search", target, str(photos[0].path), "--at", at, "--json"]
        )
        return json.loads(result.stdout)

    assert search(cloud.address) == search(edge.address) == search(str(index.folder))


def test_a_client_names_what_is_wrong(cloud, photos):
    with silent_port() as nowhere:
        for address, codec, error, words in [
            (nowhere, "", LinkError, f"Cannot reach {nowhere}: the connection was refused"),
            (cloud.address, "mp3", PlacebitsError, "no codec 'mp3'"),
        ]:
            settings = PhoneSettings(codec, backoff_s=0)
            with Client(address, settings) as client, pytest.raises(error, match=words):
                client.identify(photos[0].path)


def test_an_edge_started_before_its_cloud_connects_by_itself(index, photos, expected):
    request = request_for(photos[0])
    with (
        silent_port() as address,
        edge_server(address) as edge,
        Endpoint(edge.address).channel() as channel,
    ):
        stub = EdgeServiceStub(channel)
        with fails_with("UNAVAILABLE", f"Cannot reach {address}"):
            stub.Identify(request)
        with pytest.raises(LinkError, match=f"no answer from its cloud. Cannot reach {address}"):
            identify_at_edge(Endpoint(edge.address), photos[0].path, None, 3)
        with cloud_server(index.folder, listen=address):
            eventually(lambda: not stub.Identify.future(request).exception())
            assert identification(stub.Identify(request)) == expected[0]
