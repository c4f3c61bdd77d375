"""What every codec promises. A new one in the registry is tested here with no further work."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from placebits.local import LocalClient
from placebits_cloud.cloud import Cloud
from placebits_cloud.index.references import References
from placebits_cloud.learn.lesson import Lesson
from placebits_cloud.learn.registry import METHODS, installed_methods
from placebits_cloud.search.postings import pack_postings
from placebits_core.codebooks.codebook import parse_codebook
from placebits_core.errors import MalformedQueryError
from placebits_core.geography import Fix
from placebits_core.inputs.collection import read_queries, read_references
from placebits_core.vision.photos import encode_jpeg
from placebits_edge.phone import Phone
from placebits_edge.settings import PhoneSettings
from placebits_edge.steps import drive
from placebits_proto import services_pb2 as pb
from placebits_sim.in_process import InstalledModels

pytestmark = pytest.mark.parametrize("codec", installed_methods(), scope="module")
BLIND = ("gps", "region-only")


@pytest.fixture(scope="module")
def cloud(index):
    return Cloud(index)


def ask(cloud, codec, record, **settings):
    phone = Phone(PhoneSettings(codec, **settings), InstalledModels(cloud))
    return drive(phone.identify(record.description(), Fix(record.lat, record.lon)), cloud.respond)


@pytest.fixture(scope="module")
def answers(codec, cloud, city):
    return [ask(cloud, codec, query) for query in read_queries(city.manifest)[::3]]


def test_the_codebook_is_whole_after_the_wire_and_named_by_its_content(codec, cloud):
    responses = [cloud.get_codebook(pb.GetCodebookRequest(codec=codec, region=n)) for n in range(3)]
    for response in responses:
        rewritten = replace(parse_codebook(response.data))
        assert (rewritten.data, rewritten.name) == (response.data, response.name)
    assert len({response.name for response in responses}) == 3


def test_no_payload_passes_the_budget(codec, answers):
    assert all(answer.bits == 8 * len(answer.query.payload) for answer in answers)
    assert max(answer.bits for answer in answers) <= (METHODS[codec].bits or np.inf)


def test_another_cloud_gives_the_same_answer_from_the_bytes_alone(codec, answers, index):
    for other in (Cloud(index), Cloud(index, memoise=True)):
        for answer in answers[:2] * 2:
            bare = pb.SearchRequest(codebook=answer.query.codebook, payload=answer.query.payload)
            assert other.respond(bare) == answer.response


def test_matches_are_distinct_landmarks_with_falling_probabilities(codec, answers):
    for answer in answers:
        chances = [match.probability for match in answer.response.matches]
        assert len({match.landmark for match in answer.response.matches}) == 3
        assert chances == sorted(chances, reverse=True)
        assert 0 <= chances[-1] <= sum(chances) <= 1 + 1e-6


def test_the_picture_alone_finds_the_references_unless_none_is_sent(codec, cloud, city):
    references = read_references(city.manifest)[::3]
    found = [ask(cloud, codec, record, send_position=False) for record in references]
    right = [
        a.response.matches[0].landmark == r.landmark for a, r in zip(found, references, strict=True)
    ]
    assert (np.mean(right) > 0.6) == (codec not in BLIND)  # a guess gets a quarter


def test_a_featureless_photo_gets_no_match(codec, index):
    lens_cap = encode_jpeg(np.zeros((240, 320, 3), np.uint8), 80)
    found = LocalClient(index.folder, PhoneSettings(codec)).identify(lens_cap)
    assert (found.unknown and not found.matches) == (codec not in BLIND)


@given(payload=st.binary(max_size=80))
def test_any_bytes_get_an_answer_or_a_plain_refusal(codec, cloud, answers, payload):
    with suppress(MalformedQueryError):
        reply = cloud.respond(pb.SearchRequest(codebook=answers[0].query.codebook, payload=payload))
        assert reply.outcome in (pb.OUTCOME_MATCHES, pb.OUTCOME_UNKNOWN)
        assert all(0 <= match.probability <= 1 + 1e-6 for match in reply.matches)


def one_position(table):
    return table.with_columns(lat=45.0, lon=7.0)


def no_labels_or_positions(table):
    return table.with_columns(landmark=pl.lit(""), lat=np.nan, lon=np.nan)


def no_shared_words(table):
    own = [np.arange(5 * row, 5 * row + 5, dtype="<i4").tobytes() for row in range(len(table))]
    return table.with_columns(words=pl.Series(own), word_places=pl.lit(bytes(20)))


def no_words(table):
    return table.with_columns(words=pl.lit(b""), word_places=pl.lit(b""))


@pytest.mark.parametrize("rows", [[0], [0, 1, 2], [0, 4, 8]], ids=["photo", "landmark", "views"])
@pytest.mark.parametrize("spoil", [one_position, no_labels_or_positions, no_shared_words, no_words])
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_poor_region_is_learnt_without_nan_and_the_same_each_time(codec, index, rows, spoil):
    photos = References(spoil(index.references().table[rows]))
    idf, bits = index.store.array(index.manifest.idf), METHODS[codec].bits or 0
    first, second = (METHODS[codec].learn(Lesson(photos, idf, bits, True, 0)) for _ in range(2))
    assert first.postings.shape[1] == len(rows)
    assert np.isfinite(pack_postings(first.postings)[2].view(np.float32)).all()
    assert "nan" not in str(first.coder.to_message()).split()
    assert first.coder.to_message() == second.coder.to_message()
