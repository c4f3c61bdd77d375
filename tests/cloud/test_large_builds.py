"""Building from a generated collection: resuming, and an index too large for one region."""

import json
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from placebits_cloud.building import (
    calibrating,
    describing,
    dividing,
    journal,
    limits,
    teaching,
    word_statistics,
)
from placebits_cloud.building.albums import put_in_albums
from placebits_cloud.building.build import build_index
from placebits_cloud.building.changes import add_photos, remove_photos
from placebits_cloud.building.options import BuildOptions
from placebits_cloud.building.word_statistics import cell_looks
from placebits_cloud.index import references
from placebits_cloud.index.index import Index
from placebits_cloud.index.info import info_of
from placebits_cloud.index.references import References
from placebits_cloud.learn import membership, projection, quantised_vlad
from placebits_cloud.learn.lesson import Lesson
from placebits_cloud.learn.regions import cell_numbers
from placebits_cloud.learn.weights import inverse_document_frequency, tf_idf
from placebits_core.errors import PlacebitsError
from placebits_core.execution import parallel
from placebits_core.inputs.collection import list_references, read_queries, read_references
from placebits_core.vision.generated_photo import stand_in_models
from placebits_sim.evaluation.asking import EvaluationOptions
from placebits_sim.evaluation.evaluate import evaluate_index

SOURCE = Path("generated:600")
OPTIONS = BuildOptions(regions=3, yardsticks=False)
STEPS = (describing, "_album"), (dividing, "_borders"), (dividing, "_stored")
STEPS += (teaching, "learn_shard"), (calibrating, "_fit")


@pytest.fixture(scope="module", autouse=True)
def small_limits():
    """Work stays in this process, where a region may hold 590 photos."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(parallel, "is_worker", lambda: True)
        for module in (membership, limits):
            patch.setattr(module, "MAX_REGION_PHOTOS", 590)
        patch.setattr(membership, "SAMPLED_PLACES", 5)
        patch.setattr(membership, "SAMPLED_PHOTOS", 50)
        yield


@pytest.fixture(scope="module")
def large(small_limits, tmp_path_factory):
    return build_index(SOURCE, tmp_path_factory.mktemp("large"), OPTIONS).index


@pytest.fixture
def copy(large, tmp_path):
    return shutil.copytree(large.folder, tmp_path / "copy")


class Steps(list):
    """The names of the steps that builds have finished. They stop after `allowed` of them."""

    allowed = None


@pytest.fixture
def steps(monkeypatch):
    done = Steps()

    def counted(name, step):
        def run(*arguments):
            if len(done) == done.allowed:
                raise KeyboardInterrupt
            done.append(name)
            return step(*arguments)

        return run

    for module, name in STEPS:
        monkeypatch.setattr(module, name, counted(name, getattr(module, name)))
    return done


def test_a_generated_collection_has_the_size_and_skew_that_it_says():
    photos = list_references(Path("generated:48,000")).table
    views = photos["landmark"].value_counts(sort=True)["count"]
    assert (len(photos), len(views)) == (48_000, 1000)
    assert 0.4 < views[:100].sum() / 48_000 < 0.55  # a lognormal of σ = 1.2 gives 0.47
    words, vector = map(read_queries(SOURCE)[0].description().under, stand_in_models())
    assert (len(words.ids), stand_in_models()[0].size, len(vector)) == (350, 100_000, 384)
    assert read_references(SOURCE) == read_references(Path("generated:600:0"))
    assert read_references(SOURCE)[0].lat != read_references(Path("generated:600:1"))[0].lat


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("generated:many", {}, "generated:PHOTOS"),
        ("generated:99999999999", {}, "10,000,000"),
        ("generated:100", {"codecs": ["jpeg"]}, "needs pixels"),
        ("generated:100", {"features": "chog"}, "Leave out --features"),
    ],
)
def test_what_generated_photos_cannot_do_is_refused(source, options, message, tmp_path):
    with pytest.raises(PlacebitsError, match=message):
        build_index(Path(source), tmp_path / "index", BuildOptions(**options))


def test_every_photo_is_in_its_region_with_its_own_picture(large):
    records, vocabulary = read_references(SOURCE), stand_in_models()[0]
    homes = large.catalog.atlas.locate(large.labels().points)
    regions = {region: large.references(region) for region in set(homes.tolist())}
    for record, home in zip(records, homes.tolist(), strict=True):
        row = regions[home].table["photo"].index_of(record.name)
        assert (regions[home].words(row).ids == record.description().under(vocabulary).ids).all()


def test_the_city_wide_region_samples_the_most_photographed_and_a_fix_finds_any(large):
    commonest = large.labels().table["landmark"].value_counts(sort=True)["landmark"][:5]
    sampled = large.labels(0).table["landmark"].value_counts()
    assert dict(sampled.rows()) == dict.fromkeys(commonest, 10)
    assert (info_of(large).photos, info_of(Index.open(large.folder)).format) == (600, 2)
    evaluation = evaluate_index(
        large, SOURCE, EvaluationOptions(gps_noise_m=0, send_position=False)
    )
    assert evaluation.results[0].top1 > 0.8
    assert evaluation.summary()["generated_photos"]


def test_sums_taken_in_batches_equal_those_taken_at_once(copy, monkeypatch):
    monkeypatch.setattr(word_statistics, "PHOTOS_A_TASK", 16)
    index = Index.open(copy)
    photos, store = index.references(1), index.store
    roll, counts = put_in_albums(store, photos), photos.word_counts(100_000)
    idf = word_statistics.city_idf(store, roll, 100_000)
    assert idf == pytest.approx(inverse_document_frequency(counts))
    in_first_cell = tf_idf(counts, idf)[cell_numbers(photos) == 0].sum(axis=0)
    looks = cell_looks(store, roll, store.put_array(idf))
    assert np.allclose(looks[[0]].toarray(), in_first_cell)
    monkeypatch.setattr(word_statistics, "PHOTOS_A_TASK", len(roll))
    monkeypatch.setattr(word_statistics, "LOOK_ENTRIES", 10 * looks.shape[0])
    heaviest = cell_looks(store, roll, store.put_array(idf))[[0]].data
    assert np.sort(heaviest) == pytest.approx(np.sort(in_first_cell)[-10:])


def test_a_build_stopped_again_and_again_does_each_step_once(large, steps, tmp_path):
    for steps.allowed in (5, 34, 37, 41, 43):
        with pytest.raises(KeyboardInterrupt):
            build_index(SOURCE, tmp_path, OPTIONS)
        with (tmp_path / journal.JOURNAL).open("ab") as torn:
            torn.write(b'\n0123 4567 {"file":')
    steps.allowed = None
    assert build_index(SOURCE, tmp_path, OPTIONS).index.version == large.version
    albums = -(-600 // 18)
    expected = {"_album": albums, "_borders": 1, "_stored": 4, "learn_shard": 4, "_fit": 1}
    assert {name: steps.count(name) for name in expected} == expected


def test_a_repeated_build_does_only_what_is_new_or_damaged(copy, large, steps):
    assert build_index(SOURCE, copy, OPTIONS).index.version == large.version
    assert steps == []
    (copy / "files" / large.shard_entry("projection", 2).postings).write_bytes(b"damaged")
    mended = build_index(SOURCE, copy, OPTIONS).index
    assert steps == ["learn_shard"]
    assert all(map(mended.store.is_whole, large.manifest.files()))
    steps.clear()
    build_index(SOURCE, copy, BuildOptions(["projection", "gps"], regions=3, yardsticks=False))
    assert steps == ["learn_shard"] * 4 + ["_fit"]


def test_an_altered_journal_is_not_believed(copy, large):
    path, rule = copy / journal.JOURNAL, large.manifest.codecs["projection"].rule
    doubt = f'"doubt":{json.dumps(rule.doubt)}'
    assert doubt in path.read_text()
    path.write_text(path.read_text().replace(doubt, '"doubt":9.0'))
    assert build_index(SOURCE, copy, OPTIONS).index.version == large.version


def test_a_large_index_can_lose_a_landmark_and_get_it_back(copy, large):
    views = large.labels().table["landmark"].value_counts(sort=True)
    landmark, photos = views.row(0)
    removed = remove_photos(copy, [landmark])
    assert (removed.photos, removed.index.manifest.format) == (photos, 1)
    assert len(removed.index.references()) == 600 - photos
    added = add_photos(copy, SOURCE)
    assert (added.photos, added.index.manifest.format) == (photos, 2)
    for region in range(1, 4):
        now, was = (index.references(region).table.sort("photo") for index in (added.index, large))
        assert now.equals(was)
    assert add_photos(copy, SOURCE).regions_relearnt == []


def test_removing_opens_only_the_pictures_near_it(copy, large):
    regions = range(len(large.manifest.regions))
    holdings = pl.concat(large.labels(n).table.with_columns(region=n) for n in regions)
    photo, region = holdings.filter(pl.col("photo").is_unique())["photo", "region"].row(-1)
    for number in {*regions} - {0, region}:
        (copy / "files" / large.manifest.regions[number].pictures).write_bytes(b"not needed")
    assert remove_photos(copy, [photo]).regions_relearnt == [region]


def test_photos_all_at_one_spot_are_refused_before_they_are_read(tmp_path):
    rows = pl.DataFrame({"path": [f"{n}.jpg" for n in range(591)], "lat": 45.5, "lon": 7.5})
    rows.write_csv(source := tmp_path / "photos.csv")
    with pytest.raises(PlacebitsError, match="would have 591"):
        build_index(source, tmp_path / "index", OPTIONS)


def test_learning_in_blocks_equals_learning_at_once(large, monkeypatch):
    photos = large.references(1)
    nameless = References(photos.unlabelled().table.with_columns(lat=np.nan, lon=np.nan))

    def learnt():
        for some in (photos, nameless):
            learnt = projection.learn(Lesson(some, np.empty(0), 32, True, 0))
            yield learnt.coder.map(photos.vectors) @ learnt.postings

    at_once = list(learnt())
    monkeypatch.setattr(projection, "PLACES_A_BLOCK", 3)
    monkeypatch.setattr(references, "VECTORS_A_BLOCK", 50)
    assert np.allclose(list(learnt()), at_once, atol=0.02)


def test_vlad_learns_its_axes_from_a_sample_and_still_places_every_photo(large, monkeypatch):
    monkeypatch.setattr(quantised_vlad, "MAX_EXAMPLES", 50)
    monkeypatch.setattr(references, "VECTORS_A_BLOCK", 50)
    photos = large.references(1)
    learnt = quantised_vlad.learn(Lesson(photos, np.empty(0), 512, True, 0))
    likeness = learnt.coder.map(photos.vectors) @ learnt.postings
    assert len(learnt.postings) <= 50 < len(photos)
    assert likeness.argmax(axis=1).tolist() == list(range(len(photos)))


def test_a_crowded_region_and_too_many_photos_from_nowhere_are_refused(tmp_path, monkeypatch):
    with pytest.raises(PlacebitsError, match="A region holds at most 590 photos"):
        build_index(SOURCE, tmp_path, BuildOptions(regions=1))
    monkeypatch.setattr(limits, "MAX_UNPLACED", 2)
    photos = pl.DataFrame({"landmark": ["a"] * 600 + ["", "b"], "lat": [1.0] + [np.nan] * 601})
    limits.refuse_too_many(photos, in_3d=False)
    with pytest.raises(PlacebitsError, match="3 photos have no position"):
        limits.refuse_too_many(pl.concat([photos, photos[-1]]), in_3d=False)
