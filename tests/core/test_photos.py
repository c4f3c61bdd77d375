import io
import struct
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image
from PIL.TiffImagePlugin import IFDRational

from placebits_core.errors import UnreadablePhotoError
from placebits_core.vision import photos
from placebits_core.vision.photos import decode_photo, encode_jpeg, exif_position, read_photo

WHAT_ZERO_MEANS = ExifTags.Base.PhotometricInterpretation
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


@pytest.mark.parametrize("form", ["PNG", "WEBP", "TIFF"])
def test_the_orientations_of_a_lossless_photo_shrink_to_the_very_same_pixels(form):
    decoded = set()
    for orientation, stored in STORED.items():
        exif = Image.Exif()
        exif[ExifTags.Base.Orientation] = orientation
        data = saved(stored, form, exif=exif.tobytes(), lossless=True)
        decoded.add(decode_photo(data, longest_px=19, grey=True).tobytes())
    assert len(decoded) == 1


@pytest.mark.parametrize(
    ("mode", "form"),
    [*(("RGB", form) for form in photos.FORMATS), ("CMYK", "JPEG"), ("LAB", "TIFF"), ("LA", "PNG")],
)
def test_decoding_straight_to_grey_gives_the_luma(mode, form):
    data = saved(Image.fromarray(UPRIGHT).convert(mode), form)
    assert difference(decode_photo(data, grey=True), UPRIGHT @ [0.299, 0.587, 0.114]) < 2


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
        (np.uint16, 4095, "TIFF"),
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
        (saved(UPRIGHT, "TIFF", compression="tiff_lzw")[:-200], "cut short"),
        (saved(UPRIGHT, "HEIF")[:100], "cut short"),
        (saved(UPRIGHT, "TIFF", tiffinfo={ExifTags.Base.NewSubfileType: 1}), "camera raw"),
        (saved(np.zeros((2, 2), np.uint16), "TIFF", tiffinfo={WHAT_ZERO_MEANS: 0}), "rare kind"),
    ],
    ids=["empty", "text", "gif", "cut jpeg", "cut tiff", "cut heic", "raw", "deep negative"],
)
@pytest.mark.filterwarnings("ignore:Corrupt EXIF")
def test_unreadable_photos_say_why(data, reason):
    with pytest.raises(UnreadablePhotoError, match=reason):
        decode_photo(data)
    assert exif_position(data) is None


@pytest.mark.parametrize("seed", range(8))
def test_a_baseline_jpeg_needs_no_end_marker(seed):
    whole = saved(np.random.default_rng(seed).integers(0, 256, (40, 56, 3), np.uint8), "JPEG")
    assert np.array_equal(decode_photo(whole[:-2]), decode_photo(whole))


@pytest.mark.parametrize("side", [9_000, 60_000])
def test_too_many_pixels_are_refused_from_the_header(side):
    data = bytearray(saved(UPRIGHT, "PNG"))
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    with pytest.raises(UnreadablePhotoError, match="too many pixels"):
        decode_photo(bytes(data))


def test_only_a_jpeg_that_shrinks_as_it_decodes_may_have_200_megapixels():
    def enlarged(data, marker, width=16_320, height=12_240):
        at = data.index(marker) + 5
        return data[:at] + struct.pack(">HH", height, width) + data[at + 4 :]

    baseline, progressive = (saved(UPRIGHT, "JPEG", progressive=flag) for flag in (False, True))
    assert decode_photo(enlarged(baseline, b"\xff\xc0"), grey=True).shape == (480, 640)
    scan = baseline.index(b"\xff\xda")
    one_colour_a_scan = (
        baseline[:scan] + bytes.fromhex("ffda0008010100003f00") + baseline[scan + 14 :]
    )
    for data in (
        enlarged(baseline, b"\xff\xc0", height=16_000),
        enlarged(progressive, b"\xff\xc2"),
        enlarged(one_colour_a_scan, b"\xff\xc0"),
    ):
        with pytest.raises(UnreadablePhotoError, match="too many pixels"):
            decode_photo(data)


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
    "latitude",
    [(33, 30.6, 0), (33, 30.6, IFDRational(0, 0)), (33, 30.6), (33.51, 0, 0), 33.51],
    ids=str,
)
def test_degrees_are_read_however_they_are_divided(latitude):
    data = tagged({1: "s", 2: latitude, 3: "East", 4: (70, 45, 0)})
    assert exif_position(data) == pytest.approx((-33.51, 70.75))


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
