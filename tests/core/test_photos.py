import io
import struct
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image
from PIL.TiffImagePlugin import IFDRational

from placebits_core import photos
from placebits_core.errors import UnreadablePhotoError
from placebits_core.photos import decode_photo, encode_jpeg, exif_position, read_photo

QUARTERS = np.array([[[220, 30, 30], [30, 220, 30]], [[30, 30, 220], [240, 240, 240]]], np.uint8)
UPRIGHT = QUARTERS.repeat(32, axis=0).repeat(48, axis=1)
# What a camera stores for each orientation, from the EXIF standard's "0th row, 0th column" table.
STORED = {
    1: UPRIGHT,
    2: UPRIGHT[:, ::-1],
    3: UPRIGHT[::-1, ::-1],
    4: UPRIGHT[::-1],
    5: UPRIGHT.swapaxes(0, 1),
    6: UPRIGHT[:, ::-1].swapaxes(0, 1),
    7: UPRIGHT[::-1, ::-1].swapaxes(0, 1),
    8: UPRIGHT[::-1].swapaxes(0, 1),
}


def saved(image, form, **options):
    file = io.BytesIO()
    (image if isinstance(image, Image.Image) else Image.fromarray(image)).save(
        file, form, **options
    )
    return file.getvalue()


def tagged(gps, form="JPEG"):
    exif = Image.Exif()
    exif[ExifTags.IFD.GPSInfo] = gps
    return saved(UPRIGHT, form, exif=exif.tobytes())


def difference(pixels, expected):
    assert pixels.dtype == np.uint8
    assert pixels.shape == expected.shape
    return np.abs(pixels.astype(int) - expected).mean()


@pytest.mark.parametrize("form", photos.FORMATS)
@pytest.mark.parametrize("orientation", STORED)
def test_every_orientation_comes_out_upright(form, orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    data = saved(STORED[orientation], form, exif=exif.tobytes())
    assert difference(decode_photo(data), UPRIGHT) < 8


@pytest.mark.parametrize(("mode", "form"), [("CMYK", "JPEG"), ("CMYK", "TIFF"), ("P", "PNG")])
def test_other_colour_modes_keep_their_colours(mode, form):
    image = Image.fromarray(UPRIGHT).convert(mode, palette=Image.Palette.ADAPTIVE)
    assert difference(decode_photo(saved(image, form)), UPRIGHT) < 5


@pytest.mark.parametrize(
    ("kind", "white", "form"),
    [
        (np.uint8, 255, "PNG"),
        (np.uint16, 65535, "PNG"),
        (np.uint16, 65535, "TIFF"),
        (np.float32, 1, "TIFF"),
    ],
)
def test_grey_of_any_depth_keeps_its_shades(kind, white, form):
    grey = (np.array([[0, 0.2, 1]]) * white).astype(kind)
    assert decode_photo(saved(grey, form)).tolist() == [[[0] * 3, [51] * 3, [255] * 3]]


def test_what_is_transparent_is_white():
    pixels = np.array([[[9, 9, 9, 0], [200, 0, 0, 255]]], np.uint8)
    assert decode_photo(saved(pixels, "PNG")).tolist() == [[[255, 255, 255], [200, 0, 0]]]


@pytest.mark.parametrize(
    ("size", "shape"),
    [
        ((4000, 3000), (480, 640)),
        ((900, 1800), (640, 320)),
        ((3000, 1), (1, 640)),
        ((9, 7), (7, 9)),
    ],
)
def test_photos_shrink_and_never_grow(size, shape):
    assert decode_photo(saved(Image.new("L", size), "JPEG")).shape == (*shape, 3)


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"", "empty"),
        (b"<html>Not found</html>", "not a JPEG"),
        (saved(UPRIGHT, "GIF"), "not a JPEG"),
        (saved(UPRIGHT, "JPEG")[:-200], "cut short"),
    ],
    ids=["empty", "text", "gif", "truncated"],
)
def test_unreadable_photos_say_why(data, reason):
    with pytest.raises(UnreadablePhotoError, match=reason):
        decode_photo(data)
    assert exif_position(data) is None


@pytest.mark.parametrize("side", [9_000, 60_000])
def test_too_many_pixels_are_refused_from_the_header(side):
    data = bytearray(saved(UPRIGHT, "PNG"))
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    with pytest.raises(UnreadablePhotoError, match="too many pixels"):
        decode_photo(bytes(data))


def test_missing_and_oversized_files_are_refused(tmp_path, monkeypatch):
    path = tmp_path / "a.jpg"
    with pytest.raises(UnreadablePhotoError, match="No such file"):
        read_photo(path)
    path.write_bytes(b"12345")
    assert read_photo(path) == b"12345"
    monkeypatch.setattr(photos, "MAX_FILE_BYTES", 4)
    with pytest.raises(UnreadablePhotoError, match="Shrink it"):
        read_photo(path)


@given(st.sampled_from(["JPEG", "PNG", "WEBP"]), st.integers(0, 10_000), st.binary(max_size=4))
def test_damaged_bytes_decode_or_are_refused(form, at, noise):
    data = bytearray(tagged({2: (1, 2, 3), 4: (4, 5, 6)}, form))
    at %= len(data)
    data[at : at + len(noise)] = noise
    try:
        assert decode_photo(bytes(data)).shape[2] == 3
    except UnreadablePhotoError as error:
        assert str(error).startswith(("The photo", "This is not"))


@pytest.mark.parametrize("form", ["JPEG", "HEIF", "PNG", "WEBP"])
def test_southern_and_western_positions_are_negative(form, tmp_path):
    data = tagged({1: "S", 2: (33, 30, 36), 3: "W", 4: (70, 45, 0)}, form)
    (tmp_path / "a").write_bytes(data)
    assert exif_position(data) == exif_position(tmp_path / "a") == pytest.approx((-33.51, -70.75))


@pytest.mark.parametrize(
    "gps",
    [
        {},
        {1: "N", 2: (0, 0, 0), 3: "E", 4: (0, 0, 0)},
        {1: "N", 2: (IFDRational(0, 0),) * 3, 3: "E", 4: (IFDRational(0, 0),) * 3},
        {1: "N", 2: (45, 0, 0)},
        {1: "N", 2: (95, 0, 0), 3: "E", 4: (10, 0, 0)},
    ],
)
def test_empty_and_broken_tags_are_no_position(gps):
    assert exif_position(tagged(gps)) is None


def test_a_jpeg_has_the_pixels_and_no_metadata():
    data = encode_jpeg(decode_photo(tagged({2: (1, 2, 3), 4: (4, 5, 6)})), quality=90)
    assert b"Exif" not in data
    assert difference(decode_photo(data), UPRIGHT) < 6
    assert decode_photo(encode_jpeg(UPRIGHT, 90, longest_px=48)).shape == (32, 48, 3)


def test_real_camera_files(shared_data):
    folder = shared_data / "photos" / "camera_files"
    first, *turned = (decode_photo(read_photo(folder / f"landscape_{n}.jpg")) for n in range(1, 9))
    wrong = min(difference(first[::-1], first), difference(first[:, ::-1], first))
    assert max(difference(pixels, first) for pixels in turned) < wrong / 3
    assert max(decode_photo(read_photo(folder / "IMG_5195.HEIC")).shape) == 640
    assert exif_position(folder / "IMG_5195.HEIC") == pytest.approx((39.05, -94.29), abs=0.01)
