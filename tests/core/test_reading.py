import gzip
import io
import zipfile

import pytest

from placebits_core.errors import PlacebitsError
from placebits_core.inputs import reading
from placebits_core.inputs.paths import Locator
from placebits_core.inputs.reading import read_file, read_lines, read_values

TEXT = b"a,b\n" * 100


def kmz(name="doc.kml", compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", compression) as archive:
        archive.writestr("files/icon.png", b"icon")
        archive.writestr(name, TEXT)
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "data"), [("a.GZ", gzip.compress(TEXT)), ("a.kmz", kmz())], ids=["gz", "kmz"]
)
def test_packed_files_are_unpacked_up_to_the_limit(tmp_path, monkeypatch, name, data):
    (path := tmp_path / name).write_bytes(data)
    assert read_file(path) == TEXT
    monkeypatch.setattr(reading, "MAX_FILE_BYTES", len(TEXT) - 1)
    assert len(data) < reading.MAX_FILE_BYTES
    with pytest.raises(PlacebitsError, match="Split it up"):
        read_file(path)


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("cut.gz", gzip.compress(TEXT)[:-9]),
        ("plain.gz", TEXT),
        ("cut.kmz", kmz()[:-9]),
        ("other.kmz", kmz("notes.txt")),
        ("unbounded.kmz", kmz(compression=zipfile.ZIP_BZIP2)),
        ("name.kmz", kmz("é.kml").replace("é".encode(), b"\xa1\xa1")),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_badly_packed_files_are_refused(tmp_path, name, data):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(PlacebitsError, match=f"Cannot unpack .*{name}"):
        read_file(tmp_path / name)


@pytest.mark.parametrize(
    ("limit", "most", "message"),
    [
        ("MAX_FILE_BYTES", 400, "holds over"),
        ("MAX_LINES", 100, "over 99 lines"),
        ("MAX_LINE_CHARACTERS", 4, "a line of over 3"),
        ("MAX_VALUES", 200, "over 199 values"),
    ],
)
def test_a_file_may_reach_each_limit_but_not_pass_it(tmp_path, monkeypatch, limit, most, message):
    (path := tmp_path / "a").write_bytes(TEXT)
    monkeypatch.setattr(reading, limit, most)
    assert "".join(read_lines(path)).encode() == read_values(path, b"ab") == TEXT
    monkeypatch.setattr(reading, limit, most - 1)
    with pytest.raises(PlacebitsError, match=message):
        list(read_lines(path)), read_values(path, b"ab")


@pytest.mark.parametrize("written", ["a/" * 5000 + "b", "a\0b/c", "x" * 5000])
def test_a_path_that_cannot_exist_is_given_back(tmp_path, written):
    assert Locator(tmp_path).locate(written) == f"{tmp_path}/{written}"
