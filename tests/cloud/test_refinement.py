"""Asking for more when unsure, and the geometric check."""

import numpy as np
import polars as pl
import pytest

from placebits_cloud.cloud import Cloud
from placebits_cloud.index.references import PICTURES, References, picture_row
from placebits_cloud.search import shard
from placebits_cloud.search.geometry import FREE_INLIERS, LayoutCheck
from placebits_core.inputs.collection import read_queries
from placebits_core.vision.vocabulary import Words
from placebits_edge.phone import Phone
from placebits_edge.settings import PhoneSettings
from placebits_edge.steps import drive
from placebits_proto import services_pb2 as pb
from placebits_sim.in_process import InstalledModels


def test_only_the_same_words_in_the_same_upright_arrangement_give_support():
    rng = np.random.default_rng(0)
    ids, places = np.arange(20), rng.random((20, 2))
    views = [
        Words(ids, 0.7 * places + 0.1),
        Words(ids, rng.permutation(places)),
        Words(ids, 1 - places),
        Words(ids + 100, places),
    ]
    rows = [picture_row(view, np.empty(0), b"") for view in views]
    check = LayoutCheck(References(pl.DataFrame(rows, PICTURES, orient="row")))
    moved, *others = check.support(Words(ids, places))
    assert moved == 20 - FREE_INLIERS
    assert max(others) <= 1


def conversation(index, query, codec, refine_bytes):
    cloud, searches = Cloud(index), []

    def call(request):
        response = cloud.respond(request)
        if isinstance(request, pb.SearchRequest):
            searches.append((len(request.payload) + len(request.layout), response.outcome))
        return response

    phone = Phone(PhoneSettings(codec, refine_bytes=refine_bytes), InstalledModels(cloud))
    answer = drive(phone.identify(query.description(), None), call)
    return answer, *map(list, zip(*searches, strict=True))


@pytest.mark.parametrize(
    ("refine_bytes", "asked"),
    [
        (0, []),
        (6, []),
        (9, [pb.OUTCOME_NEED_MORE_BITS]),
        (400, [pb.OUTCOME_NEED_MORE_BITS, pb.OUTCOME_NEED_LAYOUT]),
    ],
)
def test_an_unsure_cloud_asks_for_bits_then_a_layout_within_the_offer(
    index, city, monkeypatch, refine_bytes, asked
):
    monkeypatch.setattr(shard, "SURE", 2)
    query = read_queries(city.manifest)[0]
    answer, sizes, outcomes = conversation(index, query, "projection", refine_bytes)
    assert outcomes[:-1] == asked
    assert sum(sizes[1:]) <= refine_bytes
    assert answer.bits == 8 * sum(sizes)


def test_a_sure_cloud_asks_for_nothing(index, city, monkeypatch):
    monkeypatch.setattr(shard, "SURE", 0)
    assert conversation(index, read_queries(city.manifest)[0], "projection", 400)[1] == [6]


def test_refinement_corrects_a_weak_codec(index, city):
    def right(refine_bytes):
        queries = read_queries(city.manifest)
        answers = [conversation(index, query, "idf", refine_bytes)[0] for query in queries]
        return sum(
            a.response.matches[0].landmark == q.landmark
            for a, q in zip(answers, queries, strict=True)
        )

    assert right(1000) > right(0)
