from collections import Counter
from pathlib import Path

import pytest
from PIL import Image

from placebits_core.errors import PlacebitsError
from placebits_core.inputs.collection import read_collection, read_queries, read_references
from placebits_sim.generated import any_generated
from placebits_sim.splitting import Split, split_collection
from placebits_sim.truth import warn_of_references

SIZES = {"Lone": 1, "=Pair, Café": 2, "Eight": 8, "Twenty": 20}


@pytest.fixture
def photos(tmp_path):
    names = [f"{landmark}/{n}.jpg" for landmark, size in SIZES.items() for n in range(size)]
    for name in [*names, "loose.jpg"]:
        path = tmp_path / "photos" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (8, 8)).save(path)
    return tmp_path / "photos"


@pytest.mark.parametrize("name", ["photos.csv", "photos/photos.csv", "new/photos.csv"])
def test_the_manifest_lists_the_folder_with_a_quarter_held_out(photos, tmp_path, name):
    out = tmp_path / name
    assert split_collection(photos, out) == Split(24, 8, landmarks=4, with_position=0)
    held_out = Counter(query.landmark for query in read_queries(out))
    assert held_out == {"=Pair, Café": 1, "Eight": 2, "Twenty": 5}
    listed, found = ([(r.path, r.landmark) for r in read_collection(s)] for s in (out, photos))
    assert listed == found


def test_every_landmark_keeps_a_reference_unless_all_are_asked_for(photos, tmp_path):
    split_collection(photos, tmp_path / "most.csv", share=0.99)
    kept = [record.landmark for record in read_references(tmp_path / "most.csv")]
    assert sorted(kept) == sorted([*SIZES, ""])
    assert split_collection(photos, tmp_path / "all.csv", share=1).queries == sum(SIZES.values())


def test_the_seed_alone_chooses(photos, tmp_path):
    for name, seed in {"a": 0, "b": 0, "c": 1}.items():
        split_collection(photos, tmp_path / name, seed=seed)
    a, b, c = ((tmp_path / name).read_text() for name in "abc")
    assert a == b != c


def test_near_copies_stay_together_and_positions_are_kept(tmp_path):
    rows = [f"{n}.jpg,45.{n:02},21.5,clip{n // 5}" for n in range(20)]
    (tmp_path / "all.csv").write_text("\n".join(["path,lat,lon,group", *rows]))
    split_collection(tmp_path / "all.csv", tmp_path / "split.csv")
    queries = read_queries(tmp_path / "split.csv")
    assert list(Counter(query.group for query in queries).values()) == [5]
    assert all(query.lat == pytest.approx(45 + int(query.path.stem) / 100) for query in queries)


def test_mistakes_write_nothing(photos, tmp_path):
    out = tmp_path / "photos.csv"
    with pytest.raises(PlacebitsError, match="at most 1, not 25"):
        split_collection(photos, out, share=25)
    with pytest.raises(PlacebitsError, match="sub-folder named after it"):
        split_collection(photos / "Twenty", out)
    with pytest.raises(PlacebitsError, match="has no photo files"):
        split_collection("generated:100", out)
    assert not out.exists()
    out.write_text("mine")
    with pytest.raises(PlacebitsError, match="already exists"):
        split_collection(photos, out)
    assert out.read_text() == "mine"


def test_an_index_built_before_the_split_is_known_to_hold_the_queries(
    city, index, tmp_path, caplog
):
    warn_of_references(index.labels(), read_queries(city.manifest), city.manifest)
    assert not caplog.text
    split_collection(city.manifest, tmp_path / "again.csv", share=1)
    warn_of_references(index.labels(), read_queries(tmp_path / "again.csv"), Path("again.csv"))
    assert f"{len(read_references(city.manifest))} queries of again.csv" in caplog.text


def test_generated_photos_are_known_under_any_manifest(city, photos, tmp_path):
    split_collection(city.manifest, tmp_path / "again.csv")
    assert any_generated(read_queries(tmp_path / "again.csv"))
    assert any_generated(read_queries(Path("generated:100")))
    assert not any_generated(read_collection(photos))
