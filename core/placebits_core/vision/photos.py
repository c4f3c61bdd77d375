"""Photo files as cameras and editors save them, turned into plain upright pixels."""

import io
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
import pillow_heif
from PIL import ExifTags, Image, UnidentifiedImageError
from PIL.ImageFile import ImageFile
from PIL.JpegImagePlugin import JpegImageFile
from PIL.TiffImagePlugin import TiffImageFile

from placebits_core.arrays import Bytes
from placebits_core.errors import UnreadablePhotoError

LONGEST_PX = 640
MAX_FILE_BYTES = 200_000_000
MAX_HELD_PIXELS = 70_000_000
MAX_JPEG_PIXELS = 250_000_000  # of a baseline one, which is shrunk as it is decoded
# Photos also come from strangers, so Pillow's other decoders (one runs Ghostscript) stay unused.
FORMATS = ("JPEG", "HEIF", "PNG", "WEBP", "TIFF")
# Stands in for a missing end marker, since libjpeg reads this far past the last block. The marker
# itself would make it fill in, with no error, all that a JPEG cut short has lost.
JPEG_START, JPEG_END, LOOKAHEAD = b"\xff\xd8", b"\xff\xd9", bytes(8)
RARE = "of a rare kind that cannot be read. Save it again as an ordinary JPEG."
TOO_MANY_PIXELS = (
    f"The photo has too many pixels. Shrink it to {MAX_HELD_PIXELS // 10**6} megapixels or fewer."
)
TURN_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

pillow_heif.register_heif_opener()
# Pillow warns of large photos and odd tags, both dealt with here. A user's filters come first.
warnings.filterwarnings("ignore", module=r"PIL\.(Image|TiffImagePlugin)$", append=True)


def read_photo(path: Path) -> bytes:
    """A photo file's bytes. One that is missing or too large is refused without reading it."""
    try:
        with path.open("rb") as file:
            size_bytes = path.stat().st_size or MAX_FILE_BYTES  # a pipe does not tell its size
            _check_size(size_bytes)
            return file.read(size_bytes + 1)
    except OSError as error:
        raise UnreadablePhotoError(f"The file cannot be opened: {error.strerror}.") from error


def decode_photo(data: bytes, longest_px: int = LONGEST_PX, grey: bool = False) -> Bytes:
    """Upright RGB or grey pixels, shrunk if need be so that neither side passes `longest_px`."""
    if not data:
        raise UnreadablePhotoError("The photo is empty.")
    _check_size(len(data))
    if data.startswith(JPEG_START) and not data.endswith(JPEG_END):
        data += LOOKAHEAD
    mode = "L" if grey else "RGB"
    with _explained():
        image = _open(io.BytesIO(data), mode, longest_px)
        image.decodermaxblock = len(data)  # an arithmetic-coded JPEG cannot be decoded in pieces
        return np.array(_shrunk(_converted_upright(image, mode), longest_px))


def exif_position(data: bytes | Path) -> tuple[float, float] | None:
    """Where a photo says that it was taken, as latitude and longitude. Of a path, only the header
    is read."""
    try:
        with io.BytesIO(data) if isinstance(data, bytes) else data.open("rb") as file:
            tags = _open(file, "L", longest_px=1).getexif().get_ifd(ExifTags.IFD.GPSInfo)
        lat = _degrees(tags, ExifTags.GPS.GPSLatitude, ExifTags.GPS.GPSLatitudeRef)
        lon = _degrees(tags, ExifTags.GPS.GPSLongitude, ExifTags.GPS.GPSLongitudeRef)
    except Exception:  # a broken tag can hold a value of any type, and means no position
        return None
    # Cameras with no fix write zeros, or 0/0, which reads as NaN.
    return (lat, lon) if abs(lat) <= 90 and abs(lon) <= 180 and (lat or lon) else None


def encode_jpeg(pixels: Bytes, quality: int, longest_px: int | None = None) -> bytes:
    """A JPEG of the pixels alone, with no metadata."""
    image = Image.fromarray(pixels)
    file = io.BytesIO()
    _shrunk(image, longest_px or max(image.size)).save(file, "JPEG", quality=quality, optimize=True)
    return file.getvalue()


def _check_size(size_bytes: int) -> None:
    if size_bytes > MAX_FILE_BYTES:
        raise UnreadablePhotoError(f"The photo is over {MAX_FILE_BYTES // 10**6} MB. Shrink it.")


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except UnreadablePhotoError:
        raise
    except Image.DecompressionBombError as error:
        raise UnreadablePhotoError(TOO_MANY_PIXELS) from error
    except UnidentifiedImageError as error:
        raise UnreadablePhotoError(
            f"This is not a JPEG, HEIC, PNG, WebP or TIFF photo, or it is cut short or {RARE}"
        ) from error
    except MemoryError as error:
        raise UnreadablePhotoError(
            "There is too little memory for the photo. Shrink it."
        ) from error
    except Exception as error:  # each decoder has its own ways to fail
        raise UnreadablePhotoError(f"The photo is damaged or cut short, or {RARE}") from error


def _open(file: IO[bytes], mode: str, longest_px: int) -> ImageFile:
    """The photo with only its header read, if decoding it would take bounded memory."""
    is_jpeg = file.read(len(JPEG_START)) == JPEG_START
    file.seek(0)
    # Image.open refuses the 200 megapixels of some phones, however small they are to be decoded.
    image = JpegImageFile(file) if is_jpeg else Image.open(file, formats=FORMATS)
    streams = isinstance(image, JpegImageFile) and _has_one_scan(image, file)
    if image.width * image.height > (MAX_JPEG_PIXELS if streams else MAX_HELD_PIXELS):
        raise UnreadablePhotoError(TOO_MANY_PIXELS)
    if is_jpeg:  # which decodes straight to grey, and to a half, quarter or eighth the size
        image.draft(mode, _fitted(image.size, longest_px))
    elif isinstance(image, TiffImageFile):
        _check_tiff(image)
    return image


def _has_one_scan(image: JpegImageFile, file: IO[bytes]) -> bool:
    """Of a file just opened. With more scans it is held whole, whatever size it is decoded to."""
    # Pillow has stopped after the first scan's header, whose length tells how many colours it has.
    length = 6 + 2 * image.layers
    file.seek(-2 - length, io.SEEK_CUR)
    return file.read(4) == b"\xff\xda" + length.to_bytes(2) and not image.info.get("progressive")


def _check_tiff(image: TiffImageFile) -> None:
    """Refuse those of which Pillow would give the wrong pixels, with no error."""
    tags, names = image.tag_v2, ExifTags.Base
    if tags.get(names.NewSubfileType, 0) & 1 and max(image.size) < LONGEST_PX:
        raise UnreadablePhotoError("Only a thumbnail can be read, as of camera raw. Export a JPEG.")
    is_negative = tags.get(names.PhotometricInterpretation) == 0
    has_raw_planes = tags.get(names.PlanarConfiguration) == 2 and image.info["compression"] == "raw"
    if max(tags.get(names.BitsPerSample, [1])) > 8 and (is_negative or has_raw_planes):
        raise UnreadablePhotoError(f"The photo is {RARE}")


def _fitted(size: tuple[int, int], longest_px: int) -> tuple[int, int]:
    scale = min(1, longest_px / max(size))
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def _shrunk(image: Image.Image, longest_px: int) -> Image.Image:
    return image.resize(_fitted(image.size, longest_px), Image.Resampling.BICUBIC, reducing_gap=2)


def _converted_upright(image: Image.Image, mode: str) -> Image.Image:
    image.load()
    turn, image = _turn_upright(image), _converted(image, mode)
    return image if turn is None else image.transpose(turn)


def _turn_upright(image: Image.Image) -> Image.Transpose | None:
    # ImageOps.exif_transpose also rewrites every other tag, and fails on a broken one.
    try:
        return TURN_UPRIGHT.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:  # good pixels are worth having without their tags
        return None


def _converted(image: Image.Image, mode: str) -> Image.Image:
    if image.mode.startswith(("I", "F")):  # deep grey, which Pillow would clip to white
        levels = np.nan_to_num(np.array(image, np.float32), copy=False, posinf=0)
        white = levels.max() or 1
        if image.mode.startswith("I;16"):
            white = 2**12 - 1 if white < 2**12 else 2**16 - 1  # 12 bits are stored as 16
        levels *= 255 / white
        image = Image.fromarray(levels.clip(0, 255, out=levels).round(out=levels).astype(np.uint8))
    if image.has_transparency_data:
        paper = Image.new(mode, image.size, "white")
        image = image if image.mode == "RGBA" else image.convert("RGBA")
        paper.paste(image, mask=image)
        return paper
    image = image.convert("RGB") if image.mode == "LAB" else image  # which has no way to grey
    return image if image.mode == mode else image.convert(mode)


def _degrees(tags: Mapping[int, Any], angle_tag: int, side_tag: int) -> float:
    """Writers also leave out minutes and seconds, give them as 0/0, or sign the degrees."""
    degrees, *finer = np.atleast_1d(np.array(tags[angle_tag], float))
    angle = abs(degrees) + sum(abs(np.nan_to_num(finer)) / [60, 3600][: len(finer)])
    is_negative = degrees < 0 or tags.get(side_tag, "").upper().startswith(("S", "W"))
    return float(-angle if is_negative else angle)
