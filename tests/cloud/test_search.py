"""The compiled search against the same sums in plain NumPy, and what a cloud keeps loaded."""

import weakref
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, softmax

from placebits_cloud.cloud import Cloud
from placebits_cloud.index.references import FEWEST_PLACES, LABELS, SAME_PLACE_M, References
from placebits_cloud.index.store import wire_name
from placebits_cloud.search import shelf
from placebits_cloud.search.answering import REPLIES_BYTES
from placebits_cloud.search.express import EXPRESS
from placebits_cloud.search.matching import SHORTLIST, Tally, best_matches
from placebits_cloud.search.postings import Postings
from placebits_cloud.search.weighing import (
    ANYWHERE,
    MARGIN_PRIOR,
    WILD_FIXES,
    WILD_M,
    exp,
    posterior,
    spots_of,
)
from placebits_core.codebooks.projection import STRONGEST, WEAKEST, Projection
from placebits_core.coding.linear_map import LinearMap
from placebits_core.errors import MalformedQueryError
from placebits_core.geography import LocalMap
from placebits_proto import services_pb2 as pb


def region(rng):
    """Landmarks in runs or shuffled, with any share of photos that lack a label or a position."""
    count = int(rng.choice([1, 5, 40, 300]))
    landmarks = np.sort(rng.integers(0, 12, count))
    if rng.random() < 0.5:
        rng.shuffle(landmarks)
    xy = rng.normal(0, 150, (12, 2))[landmarks] + rng.normal(0, 20, (count, 2))
    xy[1:][rng.random(count - 1) < rng.choice([0, 0.2])] = np.nan
    names = np.where(rng.random(count) < rng.choice([0, 0.3, 1]), "", landmarks.astype(str))
    lat, lon = LocalMap(45, 7).to_degrees(*xy.T)
    columns = [list(map(str, range(count))), names, [""] * count, lat, lon, rng.random(count) < 0.2]
    return References(pl.DataFrame(dict(zip(LABELS, columns, strict=True))))


def plain_posterior(photos, scores, where, rule):
    sharpness, baseline, doubt, spread_m = rule
    prior, variance, placed = photos.peer_counts**-0.5, where[2] + spread_m**2, photos.located
    if variance == np.inf:
        prior *= np.where(photos.table["in_margin"], MARGIN_PRIOR, 1)
        density, elsewhere = 1, 1
    else:
        squared = ((photos.xy - where[:2]) ** 2).sum(axis=1)
        density = np.exp(-squared / (2 * variance)) / (2 * np.pi * variance)
        density += WILD_FIXES / (np.pi * WILD_M**2 * (1 + squared / WILD_M**2) ** 2)
        elsewhere = np.average(density[placed], weights=prior[placed]) + ANYWHERE
        density[~placed] = elsewhere
    mean = scores.mean(dtype=float) * min(photos.places_among() / FEWEST_PLACES, 1)
    picture = np.append(sharpness * scores.astype(float), doubt + sharpness * baseline * mean)
    return softmax(picture + np.log(np.append(density * prior / prior.sum(), elsewhere)))


def plain_matches(photos, chances, where, spread_m):
    """The chance of each answer, by the row of the photo that stands for it."""
    right = {}
    for first in set(photos.landmarks) - {-1}:
        rows = np.flatnonzero(photos.landmarks == first)
        right[rows[chances[rows].argmax()]] = chances[rows].sum()
    loose = np.flatnonzero(photos.landmarks < 0)
    right |= {row: chances[row] for row in loose}
    placed = loose[photos.located[loose]]
    likely = np.intersect1d(sorted(right, key=right.get)[-SHORTLIST:], placed).astype(int)
    pull = spread_m**2 / (spread_m**2 + where[2])
    cameras = photos.xy[likely] + pull * (where[:2] - photos.xy[likely])
    right |= {row: chances[row] * 1e-6 for row in placed if len(likely)}
    for row in likely:
        beyond = np.linalg.norm(cameras - photos.xy[row], axis=1) - SAME_PLACE_M
        beyond /= 0.6 * spread_m * np.sqrt(1 - pull) + 1
        right[row] = max(right[row], chances[likely] @ (expit(-beyond) * (beyond < 12)))
    return right


@given(st.integers(0, 10_000))
def test_the_weighing_and_the_ten_best_equal_those_of_plain_numpy(seed):
    rng = np.random.default_rng(seed)
    photos = region(rng)
    scores = rng.normal(rng.choice([-30, 0, 5]), 3, len(photos)).astype(np.float32)
    where = *rng.normal(0, 150, 2).tolist(), float(rng.choice([4, 900, 1e6, np.inf]))
    rule, spots, tally = (1.5, 1.0, 2.0, 15.0), spots_of(photos), Tally.up_to(len(photos))
    chances = plain_posterior(photos, scores, where, rule)
    assert posterior(scores, spots, where, rule) == pytest.approx(chances, rel=2e-3, abs=0)

    right = plain_matches(photos, chances, where, rule[3])
    best = sorted(right, key=right.get, reverse=True)[:10]
    found, unknown = best_matches(scores, spots, where, rule, 10, tally)
    assert tally.rows[:found].tolist() == best
    assert tally.chances[:found] == pytest.approx([right[row] for row in best], rel=2e-3, abs=0)
    assert unknown == pytest.approx(chances[-1], rel=2e-3)


def test_the_quick_exponential_is_the_true_one_down_to_its_floor():
    powers = np.linspace(-45, 20, 500, dtype=np.float32)
    assert [exp(power, 0) for power in powers] == pytest.approx(np.exp(powers), rel=1e-5, abs=0)
    assert exp(np.float32(-1e30), 0) == 2**-70


@given(st.integers(8, 14), st.integers(1, 128), st.binary(min_size=1, max_size=12))
def test_a_projections_entries_are_read_as_from_a_string_of_bits(width, rows, code):
    coder = Projection(LinearMap(1, b"", np.ones(rows), np.ones(rows)), width)
    levels, bits = 2**width // rows, f"{int.from_bytes(code):0{8 * len(code)}b}"
    entries = [int(bits[end - width : end], 2) for end in range(width, len(bits) + 1, width)]
    named, level = np.divmod(np.array(entries, int), levels)
    if (named >= rows).any():
        with pytest.raises(MalformedQueryError, match="names a row"):
            coder.decode(code, None)
        return
    shares = np.append(
        np.geomspace(WEAKEST, STRONGEST, levels)[level[:1]], level[1:] / (levels - 1)
    )
    terms = coder.decode(code, None)
    assert terms.ids.tolist() == named.tolist()
    assert terms.weights == pytest.approx(np.cumprod(shares))


@pytest.fixture(scope="module")
def cloud(index):
    return Cloud(index)


def outcome(search, query):
    try:
        return search(query)
    except MalformedQueryError as fault:
        return str(fault)


@given(st.lists(st.tuples(st.integers(0, 2), st.binary(max_size=8), st.integers(0, 101))))
def test_projections_are_answered_alone_and_in_batches_as_they_are_in_steps(cloud, drawn):
    queries, expected = [], []
    for region, payload, top in drawn:
        name = wire_name(cloud.index.shard_entry("projection", region).codebook)
        query = pb.SearchRequest(codebook=name, payload=payload, top=top)
        reply = outcome(cloud.shard(name).search_in_steps, query)
        assert outcome(cloud.search, query) == reply
        if isinstance(reply, bytes):
            queries.append(query)
            expected.append(reply)
    assert list(cloud.search_many(queries)) == expected


def test_a_batch_with_more_replies_than_the_desk_holds_is_answered_whole(cloud):
    name = wire_name(cloud.index.shard_entry("projection", 0).codebook)
    query = pb.SearchRequest(codebook=name, payload=b"\0\1\2", top=100)
    reply = EXPRESS.answer(cloud.shard(name).ticket(query))
    count = 2 * REPLIES_BYTES // len(reply)
    assert list(cloud.search_many([query] * count)) == [reply] * count


def mixed_queries(index):
    entries = [
        region.shards[codec]
        for region in index.manifest.regions
        for codec in ("projection", "boost")
    ]
    names = [wire_name(entry.codebook) for entry in entries] + [b"stale"]
    return [
        pb.SearchRequest(codebook=name, payload=b"\0\1\2", thumbnails=wanted)
        for name in names
        for wanted in (False, True)
    ]


def test_a_batch_is_answered_as_its_queries_are_but_for_the_costly(index):
    cloud, queries = Cloud(index), mixed_queries(index)
    photo = pb.SearchRequest(codebook=wire_name(index.shard_entry("jpeg", 1).codebook))
    assert list(cloud.search_many([photo, *queries])) == [b"", *map(cloud.search, queries)]


def test_a_cloud_with_room_for_nothing_answers_the_same_from_mapped_files(index, monkeypatch):
    queries = mixed_queries(index)
    expected = list(map(Cloud(index).search, queries))
    monkeypatch.setattr(shelf, "MAX_BYTES", 1)
    monkeypatch.setattr(shelf, "COPIED_BYTES", 0)
    cramped = Cloud(index)
    assert list(map(cramped.search, queries * 2)) == expected * 2
    assert list(cramped.search_many(queries)) == expected
    assert len(cramped._shelf.items) == 1


def test_shards_go_with_their_cloud_without_the_collector(index):
    """A worker freezes the collector over its first cloud, so a cycle would stay for good."""
    cloud, query = Cloud(index), mixed_queries(index)[1]
    cloud.search(query)
    shard = weakref.ref(cloud.shard(query.codebook))
    del cloud
    assert shard() is None


def test_mapped_postings_count_for_their_open_file(index):
    postings = Postings.of(index.store.array(index.shard_entry("thc", 0).postings))
    share = shelf.MAX_BYTES // shelf.MAX_MAPPINGS
    assert shelf.bytes_in(postings) == pytest.approx(postings.starts.nbytes + share, abs=1)
    assert shelf.bytes_in(shelf.Shelf().gathered(postings)) == sum(a.nbytes for a in postings)


def test_the_shelf_drops_the_oldest_until_the_new_one_fits():
    kept, tenth = shelf.Shelf(), shelf.MAX_BYTES // 10
    for key, tenths in {"a": 3, "b": 3, "c": 3, "d": 5}.items():
        kept.get(key, lambda tenths=tenths: SimpleNamespace(nbytes=tenths * tenth))
    assert list(kept.items) == ["c", "d"]
    assert kept.get("c", pytest.fail).nbytes == 3 * tenth
