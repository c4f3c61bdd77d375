"""Point clouds: reconstructing them, taking a user's, and keeping them in an index."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import polars as pl
import pycolmap
import pytest

from placebits_cloud.building.build import build_index
from placebits_cloud.building.changes import add_photos, remove_photos
from placebits_cloud.building.options import BuildOptions
from placebits_cloud.building.surveying import Surveyor
from placebits_cloud.index.info import info_of
from placebits_cloud.structure import survey
from placebits_cloud.structure.given import find_models
from placebits_core import extras
from placebits_core.errors import PlacebitsError
from placebits_core.inputs.collection import read_references
from placebits_core.vision.description import Description
from placebits_core.vision.features import FeatureSettings


def test_surveyed_cameras_are_recovered(shared_data):
    folder = shared_data / "photos" / "multiview"
    views = pl.read_csv(folder / "camera_centres.csv").filter(pl.col("path").str.contains("fount"))
    (model,) = survey.models_of([Description(folder / p) for p in views["path"]], FeatureSettings())
    images = sorted(survey.registered(model), key=lambda image: int(image.name))
    found, true = np.array([image.projection_center() for image in images]), views[:, 1:].to_numpy()
    assert len(found) == len(true)
    errors = np.linalg.norm(pycolmap.estimate_sim3d(found, true) * found - true, axis=1)
    assert errors.max() < 0.01 * np.linalg.norm(np.ptp(true, axis=0))


@pytest.fixture(scope="module")
def landmark(city, index):
    """The references of the landmark with most photos in a cloud."""
    photos = index.references()
    name = photos.table.filter(photos.in_cloud)["landmark"].mode().sort()[0]
    return [record for record in read_references(city.manifest) if record.landmark == name]


def models_of(records):
    return survey.models_of([record.description() for record in records], FeatureSettings())


def manifest_of(path, records):
    rows = [(str(record.path), record.landmark, record.lat, record.lon) for record in records]
    pl.DataFrame(rows, ["path", "landmark", "lat", "lon"], orient="row").write_csv(path)
    return path


@pytest.fixture
def given(landmark, tmp_path):
    """A user's model of the landmark, as text, in another frame and with images named as files."""
    model = models_of(landmark)[0]
    model.transform(pycolmap.Sim3d(7.0, pycolmap.Rotation3d([0.3, 0.2, 0.1]), [5, 6, 7]))
    for image in model.images.values():
        image.name = "/".join(landmark[int(image.name)].path.parts[-2:])
    (folder := tmp_path / "sparse" / "0").mkdir(parents=True)
    model.write_text(folder)
    return folder.parent


def test_a_model_is_made_once_and_again_the_same_if_damaged(landmark, tmp_path, monkeypatch):
    photos = [record.description() for record in landmark]
    monkeypatch.setenv("PLACEBITS_CACHE", str(tmp_path))
    first = survey.models_of(photos, FeatureSettings())[0]
    with monkeypatch.context() as patch:
        patch.setattr(survey, "reconstruct", None)
        assert survey.models_of(photos, FeatureSettings())[0].summary() == first.summary()
    (cached,) = (tmp_path / "clouds").iterdir()
    whole = cached.read_bytes()
    for damaged in (b"", whole[:-1], whole[:1000] + b"altered" + whole[1007:]):
        cached.write_bytes(damaged)
        assert survey.models_of(photos, FeatureSettings())[0].summary() == first.summary()
        assert cached.read_bytes() != damaged


@pytest.mark.skipif(sys.platform == "win32", reason="SIGTERM cannot be handled there")
def test_a_program_keeps_its_own_way_of_stopping():
    program = (
        "import signal, sys; signal.signal(signal.SIGTERM, lambda *_: sys.exit(7));"
        "import placebits_cloud.structure.colmap; signal.raise_signal(signal.SIGTERM)"
    )
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 7


def test_a_given_model_stands_in_for_reconstruction(landmark, given, index, monkeypatch):
    monkeypatch.setattr(survey, "reconstruct", None)
    monkeypatch.setattr(survey, "models_of", None)
    names = [record.name for record in landmark]
    ours = index.references()
    ours = ours.take(np.flatnonzero(ours.table["photo"].is_in(names)))
    theirs = Surveyor(landmark, True, given).survey(ours, index.store, index.manifest.vocabulary)
    rows = np.flatnonzero(ours.in_cloud).tolist()
    assert theirs.in_cloud.tolist() == ours.in_cloud.tolist()
    for own, other in ((ours.sightings(row), theirs.sightings(row)) for row in rows):
        assert other["word"].tolist() == own["word"].tolist()
        assert other["radius"] == pytest.approx(own["radius"], rel=1e-3)
        spans = [np.linalg.norm(seen["xyz"] - seen["xyz"][0], axis=1) for seen in (own, other)]
        assert spans[1] == pytest.approx(spans[0], rel=1e-3, abs=1e-2)


def test_a_landmarks_model_takes_no_namesake_from_another(landmark, tmp_path):
    model = models_of(landmark)[0]
    for image in model.images.values():
        image.name = landmark[int(image.name)].path.name
    (folder := tmp_path / landmark[0].landmark).mkdir()
    model.write(folder)
    own = list(find_models(tmp_path, landmark)[0].images)
    others = [
        replace(r, path=tmp_path / r.path.name, name=r.path.name, landmark="other")
        for r in landmark
    ]
    less_one = [record for record in landmark if record.name != own[0]]
    assert list(find_models(tmp_path, less_one + others)[0].images) == own[1:]
    folder.rename(tmp_path / "sparse")
    with pytest.raises(PlacebitsError, match="a folder named after its landmark"):
        find_models(tmp_path, landmark + others)


def test_a_wrong_model_is_refused_before_any_work(landmark, given, city, tmp_path):
    def refused(colmap, said, manifest=city.manifest):
        with pytest.raises(PlacebitsError, match=said):
            build_index(manifest, tmp_path / "index", BuildOptions(["cbop"], colmap=colmap))
        assert not (tmp_path / "index").exists()

    refused(tmp_path / "absent", "no COLMAP model")
    others = [record for record in read_references(city.manifest) if record not in landmark]
    refused(given, "is a reference photo", manifest_of(tmp_path / "others.csv", others))
    (given / "0" / "cameras.txt").unlink()
    refused(given, "incomplete or damaged")


def test_a_missing_extra_gives_the_command_before_any_work(city, tmp_path, monkeypatch):
    monkeypatch.setitem(extras.MODULES, "sfm", ("no_such_module",))
    with pytest.raises(PlacebitsError, match=r'pip install "\.\[sfm\]"'):
        build_index(city.manifest, tmp_path / "index", BuildOptions(["cbop"]))
    assert not (tmp_path / "index").exists()


def test_clouds_follow_changes_and_flat_landmarks_are_named(
    landmark, city, index, tmp_path, caplog
):
    lone = next(record for record in read_references(city.manifest) if record not in landmark)
    options = BuildOptions(["cbop"], vocabulary=index.folder, yardsticks=False)
    built = build_index(manifest_of(tmp_path / "a.csv", [lone]), tmp_path / "index", options).index
    assert f"use 2D patterns: {lone.landmark}" in caplog.text

    def counts(index):
        clouds = info_of(index).point_clouds
        return clouds.landmarks_in_3d, clouds.landmarks_in_2d

    assert counts(built) == (0, 1)
    grown = add_photos(built.folder, manifest_of(tmp_path / "b.csv", landmark)).index
    assert counts(grown) == (1, 1)
    in_cloud = grown.references().in_cloud.tolist()
    again = add_photos(built.folder, manifest_of(tmp_path / "c.csv", landmark[:1])).index
    assert again.references().in_cloud.tolist() == in_cloud
    assert counts(remove_photos(built.folder, [landmark[0].landmark]).index) == (0, 1)


def test_an_index_without_such_a_codec_has_no_trace_of_clouds(landmark, index, tmp_path):
    options = BuildOptions(["cbop-2d"], vocabulary=index.folder, yardsticks=False)
    built = build_index(manifest_of(tmp_path / "a.csv", landmark), tmp_path / "i", options).index
    assert "sightings" not in built.references().table.columns
    assert info_of(built).point_clouds is None
    assert {"mining", "surveyed"}.isdisjoint(
        json.loads((built.folder / "manifest.json").read_text())
    )
