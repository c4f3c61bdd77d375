from pathlib import Path

import pytest
from PIL import ExifTags, Image

from placebits_core.errors import PlacebitsError
from placebits_core.inputs.collection import read_collection, read_queries, read_references
from placebits_core.inputs.listing import PhotoRecord


def photo(path, lat=None, lon=None):
    exif = Image.Exif()
    if lat is not None:
        exif[ExifTags.IFD.GPSInfo] = {1: "N", 2: (lat, 0, 0), 3: "E", 4: (lon, 0, 0)}
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", (8, 8)).save(path, "JPEG", exif=exif)
    return path


@pytest.fixture
def manifest(tmp_path):
    def write(text):
        (tmp_path / "photos.csv").write_text(text, encoding="utf-8")
        return tmp_path / "photos.csv"

    return write


def test_a_folder_names_landmarks_and_leaves_junk_out(tmp_path):
    for name in ["Old Tower/night/b.JPG", "Cafe\u0301/a.jpeg", "loose.png"]:
        photo(tmp_path / name, 45, 21)
    for junk in [".DS_Store", "._a.jpg", "Thumbs.db", "__MACOSX/a.jpg", ".cache/a.jpg", "clip.mov"]:
        photo(tmp_path / "Old Tower" / junk)
    (tmp_path / "Old Tower" / "loop").symlink_to(tmp_path)
    records = read_references(tmp_path)
    assert [(record.name, record.landmark) for record in records] == [
        ("Café/a.jpeg", "Café"),
        ("Old Tower/night/b.JPG", "Old Tower"),
        ("loose.png", ""),
    ]
    assert all(record.path.is_file() and (record.lat, record.lon) == (45, 21) for record in records)


def test_a_manifest_gives_every_field(manifest, tmp_path, monkeypatch):
    manifest("File Name;Label;Latitude;lng;Split;Group\nx\\a.jpg;Tower;-33,5;151,25;TEST;run 1\n")
    monkeypatch.chdir(tmp_path)
    assert read_queries(Path("photos.csv")) == [
        PhotoRecord(tmp_path / "x/a.jpg", "x/a.jpg", "Tower", -33.5, 151.25, True, "run 1")
    ]


def test_a_missing_position_falls_back_on_exif(manifest, tmp_path):
    for name in "abc":
        photo(tmp_path / f"{name}.jpg", 45, 21)
    (tmp_path / "broken.jpg").write_text("not a photo")
    source = manifest("path,lat,lon\na.jpg,10,20\nb.jpg,,\nc.jpg,0,0\nbroken.jpg,,\ngone.jpg,,\n")
    positions = [(record.lat, record.lon) for record in read_collection(source)]
    assert positions == [(10, 20), (45, 21), (45, 21), (None, None), (None, None)]


@pytest.mark.parametrize(
    "cell",
    [
        r".\Café\a.jpg",
        "CAFE\u0301/A.JPG",
        r"C:\Users\me\Pictures\Café\a.jpg",
        "{}/Café/a.jpg",
        "file://{}/Caf%C3%A9/a.jpg",
        "file://localhost{}/Café/a.jpg",
        "file:///C:/My%20Pictures/Café/a.jpg",
        "file://nas/photos/Café/a.jpg",
        r"\\nas\photos\café\a.jpg",
        r'"""Café\a.jpg"""',
    ],
)
def test_paths_from_other_systems_find_their_photo(manifest, tmp_path, cell):
    path = photo(tmp_path / "Café" / "a.jpg")
    [record] = read_collection(manifest(f"path\n{cell.format(tmp_path)}\n"))
    assert record.path.samefile(path)
    assert record.name.lower() == "café/a.jpg"


def test_a_name_may_start_with_a_quotation(manifest, tmp_path):
    path = photo(tmp_path / '"Old Tower" at night.jpg')
    assert read_collection(manifest('path\n"""Old Tower"" at night.jpg"'))[0].path == path


def test_a_repeated_row_counts_once(manifest):
    source = manifest("path,split\na.jpg,query\nb.jpg,\n./a.jpg,Query\n")
    assert [record.name for record in read_queries(source)] == ["a.jpg"]
    assert [record.name for record in read_references(source)] == ["b.jpg"]


def test_far_apart_cities_are_not_taken_for_mistakes(manifest):
    source = manifest("path,lat,lon\na,51.5,-0.1\nb,-16.8,179.99\nc,-16.8,-179.99\nd,89.9,10\n")
    assert [record.lon for record in read_collection(source)] == [-0.1, 179.99, -179.99, 10]
    cairo_and_alexandria = manifest("path,lat,lon\na,30.04,31.24\nb,30.04,31.24\nc,31.2,29.92\n")
    assert len(read_collection(cairo_and_alexandria)) == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("path,lat,lon\na,139.7,35.7", "line 2.*swapped"),
        ("path,lat,lon\na,45.7,21.2\nb,21.2,45.7\nc,45.7,21.3", "line 3.*swapped.*other rows"),
        ("path,lat,lon\ntagged.jpg,21,45", "line 2.*swapped.*EXIF"),
        ("path,lat,lon\na,5066000,517000", "line 2.*metres"),
        ("path,lat,lon\na,1,5\nb,1,5\nc,1,5\nd,45,21\ne,21,45", "line 6.*swapped.*row above"),
        ("path,lat,lon\na,45.7,", "line 2.*no 'lon'"),
        ("path,split\na,query\nb,qeury", "line 3.*Did you mean 'query'"),
        ("path,splt\na,query", "meant to be 'split'"),
        ("path,split\na,query\na,reference", "line 3: a is also on line 2"),
        ("path,landmark\n,Tower", "line 2.*no path"),
        ("a.jpg,Tower", "no header row with 'path'"),
        ("path,split\na,query", "Every photo .* is a query"),
    ],
)
def test_mistakes_in_a_manifest(manifest, tmp_path, text, message):
    photo(tmp_path / "tagged.jpg", 45, 21)
    with pytest.raises(PlacebitsError, match=message):
        read_references(manifest(text))


@pytest.mark.parametrize(
    ("columns", "cells", "warning"),
    [
        ("Y,X", "45.7517,21.2248", "from 'Y' and 'X'"),
        ("location", '"45.7517, 21.2248"', "from 'location'"),
        ("easting,northing", "517000,5066000", "WGS 84 degrees in two columns"),
        ("Class name", "Tower", "'Class name' is ignored"),
        ("building", "yes", "rename it 'landmark'"),
        ("x,y,location", "0.512345,320,Paris", None),
        ("easting,category", ",", None),
        ("lat,lon,easting,landmark,category", ",,517000,,church", None),
    ],
)
def test_unknown_columns_are_ignored_but_likely_ones_are_named_once(
    manifest, tmp_path, caplog, columns, cells, warning
):
    path, source = photo(tmp_path / "a.jpg", 10, 20), manifest(f"path,{columns}\na.jpg,{cells}")
    expected = [PhotoRecord(path, "a.jpg", "", 10, 20, False, "")]
    assert read_collection(source) == read_references(source) == expected
    assert [warning in message for message in caplog.messages] == ([True] if warning else [])


def test_sources_with_nothing_to_give(tmp_path):
    with pytest.raises(PlacebitsError, match="holds no JPEG"):
        read_collection(tmp_path)
    with pytest.raises(PlacebitsError, match="No such file"):
        read_collection(tmp_path / "absent")
    with pytest.raises(PlacebitsError, match="is one photo"):
        read_collection(photo(tmp_path / "a.jpg"))
    with pytest.raises(PlacebitsError, match="marked as a query"):
        read_queries(tmp_path)


def test_the_london_manifest(shared_data):
    records = read_collection(shared_data / "photos" / "london" / "photos.csv")
    assert (len(records), sum(record.is_query for record in records)) == (3291 + 664, 664)
    assert all(record.path.is_file() and 51 < record.lat < 52 for record in records)
