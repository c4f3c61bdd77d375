"""Building an index, changing it, and what happens when either goes wrong."""

import json
import pickle
import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from placebits.local import LocalClient
from placebits_cloud.building import build, limits
from placebits_cloud.building.build import build_index
from placebits_cloud.building.changes import add_photos, remove_photos
from placebits_cloud.building.options import BuildOptions
from placebits_cloud.cloud import Cloud, FollowingCloud
from placebits_cloud.index.index import Index
from placebits_cloud.index.references import References
from placebits_cloud.index.store import DamagedIndexError
from placebits_cloud.learn import calibration, projection
from placebits_cloud.learn.calibration import UNKNOWN_SHARE
from placebits_cloud.learn.lesson import Lesson
from placebits_core.errors import PlacebitsError
from placebits_core.files import sole_writer
from placebits_core.inputs.collection import read_queries, read_references
from placebits_core.vision.photos import encode_jpeg
from placebits_edge.settings import PhoneSettings
from placebits_proto import services_pb2 as pb


@pytest.fixture
def album(city, tmp_path):
    """A folder of two landmarks, with no positions."""
    for record in read_references(city.manifest)[2:6]:
        (tmp_path / "album" / record.landmark).mkdir(parents=True, exist_ok=True)
        shutil.copy(record.path, tmp_path / "album" / record.landmark)
    return tmp_path / "album"


@pytest.fixture(scope="module")
def plain(city, tmp_path_factory):
    return build_index(
        city.manifest, tmp_path_factory.mktemp("plain"), BuildOptions(regions=2)
    ).index


@pytest.fixture
def copy(plain, tmp_path):
    return shutil.copytree(plain.folder, tmp_path / "copy [1]")


def manifest_of(records, path, **changes):
    rows = [
        {"path": str(r.path), "landmark": r.landmark, "lat": r.lat, "lon": r.lon} for r in records
    ]
    pl.DataFrame([row | changes for row in rows]).write_csv(path)
    return path


def test_a_plain_build_has_the_default_codec_and_the_yardsticks_and_no_queries(plain, city):
    assert plain.catalog.codecs == ("projection", "thc", "jpeg", "gps", "region-only")
    assert list(plain.labels().table["photo"]) == [r.name for r in read_references(city.manifest)]


def test_the_same_seed_gives_the_same_index_and_another_leaves_no_old_file(album, tmp_path):
    def built(name, seed):
        return build_index(album, tmp_path / name, BuildOptions(seed=seed)).index

    first, second, again = built("a", 0), built("b", 0), built("a", 1)
    assert first.version == second.version != again.version
    (copy,) = again.store.listed(".json")
    assert set(again.store.listed("")) == {*again.manifest.files(), copy}


def test_unreadable_photos_are_skipped_named_and_counted(album, tmp_path, caplog):
    (album / "broken.jpg").write_bytes(b"not a photo")
    (album / "blank.jpg").write_bytes(encode_jpeg(np.zeros((50, 50, 3), np.uint8), 80))
    built = build_index(album, tmp_path / "index", BuildOptions(["projection", "boost"]))
    assert list(built.skipped) == ["broken.jpg"]
    assert "broken.jpg" in caplog.text
    assert len(built.index.labels()) == 5


def test_no_readable_photo_is_an_error(tmp_path):
    (tmp_path / "broken.jpg").write_bytes(b"not a photo")
    with pytest.raises(PlacebitsError, match=r"No photo could be read.*broken\.jpg"):
        build_index(tmp_path, tmp_path / "index", BuildOptions())


def test_too_many_photos_are_refused_before_any_work(album, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_PHOTOS", 3)
    with pytest.raises(PlacebitsError, match="at most 3 photos"):
        build_index(album, tmp_path / "index", BuildOptions())


def index_of(records, folder, options=(), **changes):
    source = manifest_of(records, folder / "source.csv", **changes)
    return build_index(source, folder / "index", BuildOptions(**dict(options))).index


@pytest.mark.parametrize("photos", [1, 4])
def test_one_landmark_is_named_where_it_stands_but_never_with_certainty(city, tmp_path, photos):
    records = read_references(city.manifest)
    client, home = LocalClient(index_of(records[:photos], tmp_path).folder), records[0]
    for record in (home, records[-1]):
        (match,) = client.identify(record.path, (home.lat, home.lon)).matches
        assert (match.landmark, round(match.probability, 1)) == (home.landmark, 0.8)
    assert client.identify(records[-1].path, (home.lat + 1, home.lon)).unknown


def test_photos_with_no_labels_or_positions_are_told_from_others(city, tmp_path):
    records = read_references(city.manifest)
    client = LocalClient(index_of(records[:16], tmp_path, landmark=None, lat=None, lon=None).folder)
    for record in records[:16:3]:
        found = client.identify(record.path)
        assert (found.unknown, found.matches[0].photo.endswith(record.name)) == (False, True)
    assert np.mean([client.identify(record.path).unknown for record in records[16::2]]) > 0.7


@pytest.mark.parametrize("landmarks", [2, 8])
def test_landmarks_with_one_view_each_are_told_apart(city, tmp_path, landmarks):
    views = read_references(city.manifest)[::4][:landmarks]
    client = LocalClient(index_of(views, tmp_path).folder)
    for record in views[:4]:
        found = client.identify(record.path)
        assert (found.unknown, found.matches[0].landmark) == (False, record.landmark)


def test_a_tight_budget_names_a_place_or_gives_the_smallest_that_does(plain):
    def learnt(places):
        table = pl.concat([plain.references().table] * 5)[:places]
        photos = References(table.with_columns(landmark=pl.int_range(places).cast(pl.String)))
        return projection.learn(Lesson(photos, np.empty(0), 8, True, 0))

    assert learnt(128).coder.decode(b"\xff", None).ids.tolist() == [127]
    with pytest.raises(PlacebitsError, match="smallest size of codec 'projection' is 32 bits"):
        learnt(129)


def test_a_landmark_with_a_region_to_itself_is_less_likely_for_a_strangers_photo(city, tmp_path):
    records = read_references(city.manifest)
    apart = [replace(record, lat=45 + row // 4 * 0.05) for row, record in enumerate(records[:16])]
    client = LocalClient(index_of(apart, tmp_path).folder)

    def chance_of_the_first(record):
        matches = client.identify(record.path, (45, apart[0].lon)).matches
        return sum(match.probability for match in matches if match.landmark == apart[0].landmark)

    assert min(map(chance_of_the_first, records[:4])) > 0.95
    assert np.mean([chance_of_the_first(record) for record in records[4::3]]) < 1 - UNKNOWN_SHARE


def test_a_fix_in_another_city_is_unknown(plain, city):
    query, client = read_queries(city.manifest)[0], LocalClient(plain.folder, PhoneSettings("gps"))
    near, far = (client.identify(query.path, (query.lat + north, query.lon)) for north in (0, 1))
    assert (near.unknown, far.unknown) == (False, True)


def test_no_labels_learns_what_a_manifest_without_them_would(city, tmp_path):
    records = read_references(city.manifest)[:12]
    options = {"codecs": ["projection", "boost"], "use_labels": False}
    told, blank = (index_of(records, tmp_path, options, **c) for c in ({}, {"landmark": None}))
    assert told.manifest.regions[0].shards == blank.manifest.regions[0].shards


def test_relative_paths_hold_after_the_workers_have_started(plain, album, monkeypatch):
    monkeypatch.chdir(album.parent)
    assert len(build_index(Path("album"), Path("index"), BuildOptions()).index.labels()) == 4


def test_adding_a_photo_again_erases_and_repeats_nothing(copy, plain, album):
    change = add_photos(copy, album)
    assert (change.photos, change.index.version) == (0, plain.version)


def test_an_open_client_follows_the_index(copy, city):
    record, client = read_references(city.manifest)[0], LocalClient(copy)
    assert client.identify(record.path).matches[0].landmark == record.landmark
    remove_photos(copy, [record.landmark])
    assert client.identify(record.path).matches[0].landmark != record.landmark


def test_a_folder_that_is_not_ours_is_left_alone(album):
    before = sorted(album.rglob("*"))
    with pytest.raises(PlacebitsError, match="not a placebits index"):
        build_index(album, album, BuildOptions())
    assert sorted(album.rglob("*")) == before


def test_an_interrupted_build_leaves_the_old_index_whole(copy, plain, album, monkeypatch):
    def interrupt(journal, index):
        raise KeyboardInterrupt

    monkeypatch.setattr(build, "calibrated", interrupt)
    with pytest.raises(KeyboardInterrupt):
        build_index(album, copy, BuildOptions())
    after = Index.open(copy)
    assert after.version == plain.version
    assert all(after.store.verified(file) for file in after.manifest.files())


def test_a_second_writer_is_refused(copy, album):
    with sole_writer(copy), pytest.raises(PlacebitsError, match="Another placebits"):
        add_photos(copy, album)


def test_a_vocabulary_can_be_reused(plain, album, tmp_path):
    built = build_index(album, tmp_path / "index", BuildOptions(["boost"], vocabulary=plain.folder))
    assert built.index.manifest.vocabulary == plain.manifest.vocabulary


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"codecs": ["bost"]}, "Did you mean 'boost'"),
        ({"codecs": ["boost:8"]}, "smallest size is 16"),
        ({"codecs": ["boost:many"]}, "whole number"),
        ({"codecs": ["thc:48"]}, "takes no budget"),
        ({"regions": 0}, "--regions"),
        ({"features": "dino2"}, "Did you mean 'dinov2'"),
    ],
)
def test_a_bad_option_is_refused_before_anything_is_written(album, tmp_path, options, message):
    with pytest.raises(PlacebitsError, match=message):
        build_index(album, tmp_path / "index", BuildOptions(**options))
    assert not (tmp_path / "index").exists()


@pytest.mark.parametrize(
    ("codec", "unused"), [("boost", ["order", "distance"]), ("cbop-2d", ["distance"]), ("cbop", [])]
)
def test_a_pattern_option_that_no_codec_uses_is_named(codec, unused, caplog):
    BuildOptions([codec], pattern_order=2, pattern_distance="euclidean").warn_of_unused()
    assert re.findall(r"--pattern-(\w+)", caplog.text) == unused


def test_one_method_at_two_budgets_is_named_by_them():
    entries = BuildOptions(["Boost:32", "boost", "projection"], bits=64).codec_entries(False)
    budgets = {name: entry.bits for name, entry in entries.items() if entry.bits}
    assert budgets == {"boost:32": 32, "boost:64": 64, "projection": 64}


def test_an_altered_file_is_detected_not_searched(copy, city):
    file = copy / "files" / Index.open(copy).shard_entry("projection", 0).postings
    file.write_bytes(file.read_bytes()[:-1] + b"\x01")
    with pytest.raises(DamagedIndexError, match="altered") as raised:
        LocalClient(copy).identify(read_queries(city.manifest)[0].path)
    assert str(pickle.loads(pickle.dumps(raised.value))) == str(raised.value)  # from a worker


@pytest.mark.parametrize(
    "alter",
    [
        lambda manifest: manifest["codecs"]["projection"]["rule"].update(doubt=9.0),
        lambda manifest: manifest["regions"].reverse(),
        lambda manifest: manifest["regions"].pop(),
        lambda manifest: manifest["regions"].clear(),
        lambda manifest: manifest.update(codecs=dict(reversed(manifest["codecs"].items()))),
    ],
)
def test_a_manifest_may_be_spaced_anew_but_not_altered(copy, plain, alter):
    document = json.loads((path := copy / "manifest.json").read_text())
    path.write_text(json.dumps(document, indent=4), newline="\r\n")
    assert Index.open(copy).version == plain.version
    alter(document)
    path.write_text(json.dumps(document))
    with pytest.raises(DamagedIndexError, match=r"manifest\.json"):
        Index.open(copy)


def test_a_newer_format_is_refused(copy):
    (copy / "manifest.json").write_text(json.dumps({"format": 3}))
    with pytest.raises(PlacebitsError, match="Upgrade placebits"):
        Index.open(copy)


def codebooks(index):
    return [region.shards["projection"].codebook for region in index.manifest.regions]


def test_removing_and_adding_a_landmark_touches_only_its_region(copy, plain, city, tmp_path):
    records = read_references(city.manifest)[:4]
    landmark, place = records[0].landmark, (records[0].lat, records[0].lon)
    home = int(plain.catalog.atlas.locate(plain.labels().points[0]))

    def landmarks_found():
        return [m.landmark for m in LocalClient(copy).identify(records[0].path, place).matches]

    removed = remove_photos(copy, [landmark])
    assert (removed.photos, removed.regions_relearnt) == (4, [0, home])
    assert landmark not in landmarks_found()
    source = manifest_of(records, tmp_path / "again.csv")
    added = add_photos(copy, source)
    assert (added.photos, added.regions_relearnt) == (4, [0, home])
    assert landmarks_found()[0] == landmark
    assert codebooks(added.index)[3 - home] == codebooks(plain)[3 - home]
    assert add_photos(copy, source).index.version == added.index.version


def test_a_running_cloud_outlives_the_files_that_a_change_deletes(copy, plain):
    cloud = FollowingCloud(Index.open(copy))
    changed = remove_photos(copy, [plain.labels().table["photo"][0]]).index
    assert cloud.respond(pb.GetCodebookRequest()).name.hex() == codebooks(changed)[0][:12]


def test_a_region_whose_photos_are_all_removed_still_answers(copy, plain, city):
    record = read_references(city.manifest)[0]
    home = int(plain.catalog.atlas.locate(plain.labels().points[0]))
    remove_photos(copy, list(plain.labels(home).table["photo"]))
    assert LocalClient(copy).identify(record.path, (record.lat, record.lon)).unknown


def test_an_index_can_lose_every_photo_that_has_a_position(copy, plain, city, tmp_path):
    query = read_queries(city.manifest)[0]
    add_photos(copy, manifest_of([query], tmp_path / "lost.csv", landmark="x", lat=None, lon=None))
    remove_photos(copy, list(plain.labels().table["photo"]))
    found = LocalClient(copy).identify(query.path, (query.lat, query.lon))
    assert [match.landmark for match in found.matches] == ["x"]


def test_changes_that_would_do_harm_are_refused_and_change_nothing(copy, plain, city, tmp_path):
    first, second = read_references(city.manifest)[:2]
    (tmp_path / "other" / first.name).parent.mkdir(parents=True)
    shutil.copy(second.path, tmp_path / "other" / first.name)
    with pytest.raises(PlacebitsError, match="a different photo named"):
        add_photos(copy, tmp_path / "other")
    with pytest.raises(PlacebitsError, match="km from the nearest"):
        add_photos(copy, manifest_of([first], tmp_path / "far.csv", lat=first.lat + 1))
    with pytest.raises(PlacebitsError, match="Did you mean"):
        remove_photos(copy, [first.name, first.landmark + "x"])
    with pytest.raises(PlacebitsError, match="no photos"):
        remove_photos(copy, list(plain.labels().table["landmark"]))
    assert Index.open(copy).version == plain.version


def test_a_repeated_build_notices_a_photo_that_changed_or_became_readable(album, tmp_path, caplog):
    def built():
        return build_index(album, tmp_path / "index", BuildOptions(yardsticks=False))

    first, *_, last = sorted(album.rglob("*.jpg"))
    (album / "broken.jpg").write_bytes(b"not a photo")
    version = built().index.version
    caplog.clear()
    assert (built().index.version, "broken.jpg" in caplog.text) == (version, True)
    shutil.copy(last, album / "broken.jpg")
    shutil.copy2(last, first)
    changed = built()
    assert changed.skipped == {}
    assert changed.index.references().table["words"].n_unique() == 3


def test_regions_loaded_ahead_need_no_file_and_a_damaged_one_is_left_to_its_query(copy):
    cloud = Cloud(Index.open(copy))
    (copy / "files" / cloud.index.shard_entry("projection", 1).codebook).write_bytes(b"")
    list(cloud.loading_ahead())
    shutil.rmtree(copy / "files")
    assert cloud.get_codebook(pb.GetCodebookRequest(region=2)).data
    with pytest.raises(DamagedIndexError):
        cloud.get_codebook(pb.GetCodebookRequest(region=1))


def test_no_rehearsal_leaves_one_of_two_landmarks_without_a_rival(plain):
    def landmarks_kept(photos):
        folds = (calibration._held_out(photos, fold, seed=0) for fold in range(calibration.FOLDS))
        return [photos.table["landmark"].filter(~held_out).n_unique() for held_out in folds]

    two, three = (plain.labels().take(np.arange(4 * landmarks)) for landmarks in (2, 3))
    assert landmarks_kept(two) == landmarks_kept(three) == [2, 2, 2]
