import subprocess
import sys

import numpy as np
import pytest
from PIL import ExifTags, Image

import placebits
from placebits import api
from placebits.searching import names_a_service
from placebits_core.inputs.collection import read_references
from placebits_core.vision.photos import FORMATS, TURN_UPRIGHT

UNDONE_BY = {6: 8, 8: 6}  # the other orientations undo themselves


@pytest.mark.parametrize("form", FORMATS)
def test_the_eight_orientations_of_a_photo_give_the_same_answer(city, index, tmp_path, form):
    reference, client = read_references(city.manifest)[0], placebits.LocalClient(index.folder)
    upright, path = Image.open(reference.path).reduce(2), tmp_path / "Café façade.PHOTO"
    for orientation in range(1, 9):
        exif, turn = Image.Exif(), TURN_UPRIGHT.get(UNDONE_BY.get(orientation, orientation))
        exif[ExifTags.Base.Orientation] = orientation
        stored = upright if turn is None else upright.transpose(turn)
        stored.save(path, form, exif=exif.tobytes(), enc_params={"preset": "ultrafast"})
        assert client.identify(path).matches[0].landmark == reference.landmark


@pytest.mark.parametrize(("content", "cause"), [(None, "No such file"), (b"text", "not a JPEG")])
def test_a_photo_that_cannot_be_read_is_named(index, tmp_path, content, cause):
    if content:
        (tmp_path / "a.jpg").write_bytes(content)
    with pytest.raises(placebits.PlacebitsError, match=rf"a\.jpg: .*{cause}"):
        placebits.search(index.folder, tmp_path / "a.jpg")


def test_a_position_is_any_two_numbers(city, index):
    client, photo = placebits.LocalClient(index.folder), read_references(city.manifest)[0]
    at = photo.lat, photo.lon
    assert client.identify(photo.path, np.array(at)) == client.identify(photo.path, at)
    for mistake in ["45,21", "45", ("45", "21"), (45,), 45, (None, None)]:
        with pytest.raises(placebits.PlacebitsError, match="as two numbers"):
            client.identify(photo.path, mistake)


def test_a_folder_named_like_an_address_is_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert names_a_service("city:2024")
    (tmp_path / "city:2024").mkdir()
    assert not names_a_service("city:2024")


def test_the_package_exports_the_api_and_searches_without_the_simulator():
    assert all(getattr(placebits, name) is getattr(api, name) for name in api.__all__)
    code = "import sys, placebits; placebits.search, placebits.LocalClient; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"simpy", "sklearn", "grpc", "jinja2"} & set(loaded)
