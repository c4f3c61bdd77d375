"""An index of format 1, as the first release wrote it, which every later one must still search.

It is of eight generated photos. Never build it again: a test that fails here means that users'
indexes, or the codebooks on their phones, would stop working.
"""

import json
import shutil
from pathlib import Path

import pytest

from placebits.local import LocalClient
from placebits_cloud.building.changes import add_photos, remove_photos
from placebits_cloud.cloud import Cloud
from placebits_cloud.index.index import Index
from placebits_edge.settings import PhoneSettings
from placebits_proto import services_pb2 as pb

STORED = Path(__file__).with_name("format_1")
EXCHANGES = json.loads((STORED / "exchanges.json").read_text())


def test_every_file_is_whole():
    index = Index.open(STORED / "index")
    assert all(index.store.verified(file) for file in index.manifest.files())
    assert index.references().vectors.shape[0] == 8


@pytest.mark.parametrize("codec", EXCHANGES)
def test_a_payload_of_the_first_release_gets_the_same_answer(codec):
    sent = EXCHANGES[codec]
    query = pb.SearchRequest(**{key: bytes.fromhex(sent[key]) for key in ("codebook", "payload")})
    best = Cloud(Index.open(STORED / "index")).respond(query).matches[0]
    assert (best.landmark, best.score) == (sent["landmark"], pytest.approx(sent["score"], rel=1e-4))


@pytest.mark.parametrize("codec", ["projection", "boost", "thc", "jpeg", "descriptors"])
def test_todays_phone_finds_a_reference_in_it(codec):
    found = LocalClient(STORED / "index", PhoneSettings(codec)).identify(STORED / "photo.jpg")
    assert found.matches[0].landmark == EXCHANGES["thc"]["landmark"]


def test_it_takes_new_photos_and_loses_old_ones(tmp_path):
    folder, old = (
        shutil.copytree(STORED / "index", tmp_path / "index"),
        Index.open(STORED / "index"),
    )
    name = (
        LocalClient(old.folder, PhoneSettings("thc"))
        .identify(STORED / "photo.jpg")
        .matches[0]
        .photo
    )
    (tmp_path / "new" / name).parent.mkdir(parents=True)
    shutil.copy(STORED / "photo.jpg", tmp_path / "new" / name)
    assert add_photos(folder, tmp_path / "new").photos == 0  # though today's words differ a little
    assert remove_photos(folder, [name]).photos == add_photos(folder, tmp_path / "new").photos == 1
    assert LocalClient(folder).identify(STORED / "photo.jpg").matches[0].photo == name


def test_it_knows_one_of_its_photos_under_another_name(tmp_path):
    folder = shutil.copytree(STORED / "index", tmp_path / "index")
    (tmp_path / "new").mkdir()
    shutil.copy(STORED / "photo.jpg", tmp_path / "new" / "renamed.jpg")
    change = add_photos(folder, tmp_path / "new")
    assert (change.photos, change.index.version) == (0, Index.open(STORED / "index").version)


def test_it_can_be_copied_over_a_newer_index(index, tmp_path):
    shutil.copytree(index.folder, tmp_path, dirs_exist_ok=True)
    shutil.copytree(STORED / "index", tmp_path, dirs_exist_ok=True)
    assert Index.open(tmp_path).version == Index.open(STORED / "index").version
