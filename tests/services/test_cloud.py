import io
import json
import math
import shutil
import subprocess
from base64 import b64encode
from collections import Counter

import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from PIL import Image

from placebits_core.rpc.endpoint import Endpoint
from placebits_edge.client import Client
from placebits_edge.settings import PhoneSettings
from placebits_proto import services_pb2 as pb
from tests.services.asking import asked_locally, asker, fails_with


@pytest.fixture(scope="module")
def answers(index, photos):
    """Compact and costly queries, mixed."""
    asked = [(photos[0], ""), (photos[1], "jpeg"), (photos[2], "boost"), (photos[3], "")]
    return [asked_locally(index, photo, codec) for photo, codec in asked]


def test_every_kind_of_call_answers_as_the_index_does(stub, answers):
    queries = [answer.query for answer in answers] + [pb.SearchRequest(codebook=b"gone")]
    expected = [answer.response for answer in answers]
    expected.append(pb.SearchResponse(outcome=pb.OUTCOME_STALE))
    assert all(response.matches for response in expected[:-1])
    assert [stub.Search(query) for query in queries] == expected
    assert list(stub.BatchSearch(pb.BatchSearchRequest(queries=queries)).results) == expected
    replies = stub.Session(pb.SessionRequest(query=query) for query in queries)
    assert [reply.result for reply in replies] == expected


def test_a_phone_downloads_patterns_and_answers_as_the_index_does(cloud, index, photos):
    pytest.importorskip("pycolmap")
    expected = asked_locally(index, photos[0], "cbop").response
    with Client(cloud.address, PhoneSettings("cbop")) as client:
        assert asker(client, photos[0])() == expected
    assert expected.matches[0].landmark == photos[0].landmark


def test_the_largest_batch_keeps_its_order(stub, answers):
    pair = answers[0], answers[3]
    batch = pb.BatchSearchRequest(queries=[answer.query for answer in pair] * 2048)
    assert list(stub.BatchSearch(batch).results) == [answer.response for answer in pair] * 2048
    assert not stub.BatchSearch(pb.BatchSearchRequest()).results


def test_a_session_sends_a_codebook_only_if_it_is_not_held(stub, photos, answers):
    position, name = pb.Position(lat=photos[0].lat, lon=photos[0].lon), answers[0].query.codebook
    places = [pb.GetCodebookRequest(position=position, held=held) for held in (b"", name)]
    first, again = stub.Session(pb.SessionRequest(place=place) for place in places)
    assert (first.codebook.name, bool(first.codebook.data)) == (name, True)
    assert (again.codebook.name, again.codebook.data) == (name, b"")


def test_bad_requests_get_a_clear_status_and_the_server_carries_on(cloud, stub, answers):
    good, whole_photo = answers[0].query, answers[1].query
    greedy = pb.SearchRequest(codebook=good.codebook, payload=good.payload, top=101)
    bomb = io.BytesIO()
    Image.new("1", (9000, 9000)).save(bomb, "PNG")
    with Endpoint(cloud.address).channel() as channel:
        with fails_with("INVALID_ARGUMENT", "not a placebits.v1.SearchRequest"):
            channel.unary_unary("/placebits.v1.CloudService/Search")(b"\xff\xff\xff")
        with fails_with("INVALID_ARGUMENT", "not a placebits.v1.SessionRequest"):
            list(channel.stream_stream("/placebits.v1.CloudService/Session")(iter([b"\xff"])))
    with fails_with("INVALID_ARGUMENT", "latitude"):
        stub.GetCodebook(pb.GetCodebookRequest(position=pb.Position(lat=math.nan)))
    with fails_with("INVALID_ARGUMENT", "no codec 'mp3'"):
        stub.GetCodebook(pb.GetCodebookRequest(codec="mp3"))
    with fails_with("INVALID_ARGUMENT", "too many pixels"):
        stub.Search(
            pb.SearchRequest(codebook=whole_photo.codebook, payload=b"\0" + bomb.getvalue())
        )
    with fails_with("INVALID_ARGUMENT", "queries[1]: A query may ask for at most 100"):
        stub.BatchSearch(pb.BatchSearchRequest(queries=[good, greedy]))
    with fails_with("INVALID_ARGUMENT", "at most 4,096"):
        stub.BatchSearch(pb.BatchSearchRequest(queries=[good] * 4097))
    with fails_with("INVALID_ARGUMENT", "a query or a place"):
        list(stub.Session(iter([pb.SessionRequest()])))
    with fails_with("RESOURCE_EXHAUSTED", "larger than max"):
        stub.Search(pb.SearchRequest(payload=bytes(5 * 2**20)))
    assert stub.Search(good) == answers[0].response
    assert "error" not in {event["level"] for event in cloud.events()}


def test_a_batch_whose_reply_would_be_huge_is_refused(stub, answers, index):
    query = pb.SearchRequest(top=100, thumbnails=True, payload=b"\0")
    query.codebook = stub.GetCodebook(pb.GetCodebookRequest(codec="gps")).name
    with fails_with("INVALID_ARGUMENT", "Send smaller batches"):
        stub.BatchSearch(pb.BatchSearchRequest(queries=[query] * 4096))


def test_a_flood_of_costly_queries_is_shed_and_delays_no_compact_one(stub, answers):
    flood = [stub.Search.future(answers[1].query) for _ in range(150)]
    assert stub.Search(answers[0].query) == answers[0].response
    assert not all(call.done() for call in flood)
    codes = Counter(call.code().name for call in flood)
    assert set(codes) == {"OK", "RESOURCE_EXHAUSTED"}
    assert stub.Search(answers[1].query) == answers[1].response


def test_a_lone_costly_query_does_not_wait_for_a_whole_batch_of_them(stub, answers):
    lone = answers[1]
    batch = stub.BatchSearch.future(pb.BatchSearchRequest(queries=[lone.query] * 50))
    stub.BatchSearch(pb.BatchSearchRequest(queries=[answers[0].query]))  # so it has begun
    assert stub.Search(lone.query) == lone.response
    assert not batch.done()
    assert list(batch.result().results) == [lone.response] * 50


def test_metrics_count_queries_and_calls(cloud, stub, answers):
    def counts():
        return [
            cloud.metric("queries_total"),
            cloud.metric("queries_total", outcome="stale"),
            cloud.metric("calls_total", method="BatchSearch", code="OK"),
            cloud.metric("calls_total", method="GetCodebook", code="INVALID_ARGUMENT"),
            cloud.metric("call_seconds_count", method="BatchSearch"),
        ]

    before = counts()
    stub.BatchSearch(pb.BatchSearchRequest(queries=[answers[0].query] * 4 + [pb.SearchRequest()]))
    with fails_with("INVALID_ARGUMENT"):
        stub.GetCodebook(pb.GetCodebookRequest(region=99))
    assert [now - then for now, then in zip(counts(), before, strict=True)] == [5, 1, 1, 1, 1]


def test_no_position_is_logged_even_at_debug_level(cloud, stub):
    with fails_with("INVALID_ARGUMENT"):
        stub.GetCodebook(pb.GetCodebookRequest(position=pb.Position(lat=145.678901, lon=21.234567)))
    assert cloud.events()[-1]["event"] == "call failed"
    assert not any(digits in cloud.log_file.read_text() for digits in ("678901", "234567"))


@pytest.mark.parametrize("service", ["", "placebits.v1.CloudService"])
def test_health(cloud, service):
    with Endpoint(cloud.address).channel() as channel:
        reply = health_pb2_grpc.HealthStub(channel).Check(
            health_pb2.HealthCheckRequest(service=service)
        )
    assert reply.status == health_pb2.HealthCheckResponse.SERVING


@pytest.mark.skipif(not shutil.which("grpcurl"), reason="grpcurl is not installed")
def test_grpcurl_searches_by_reflection(cloud, answers):
    query, response, _ = answers[0]
    body = {name: b64encode(getattr(query, name)).decode() for name in ("codebook", "payload")}
    command = ["grpcurl", "-plaintext", "-d", json.dumps(body), cloud.address]
    printed = subprocess.check_output([*command, "placebits.v1.CloudService/Search"])
    assert json.loads(printed)["matches"][0]["photo"] == response.matches[0].photo
