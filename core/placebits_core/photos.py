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
from PIL.JpegImagePlugin import JpegImageFile

from placebits_core.arrays import Bytes
from placebits_core.errors import UnreadablePhotoError

LONGEST_PX = 640
MAX_FILE_BYTES = 200_000_000
MAX_HELD_PIXELS = 70_000_000
MAX_JPEG_PIXELS = 250_000_000  # of a baseline one, which is shrunk as it is decoded
# Photos also come from strangers, so Pillow's other decoders (one runs Ghostscript) stay unused.
FORMATS = ("JPEG", "HEIF", "PNG", "WEBP", "TIFF")
JPEG_START = b"\xff\xd8\xff"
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
        _check_size(path.stat().st_size)
        return path.read_bytes()
    except OSError as error:
        raise UnreadablePhotoError(f"The file cannot be opened: {error.strerror}.") from error


def decode_photo(data: bytes, longest_px: int = LONGEST_PX, grey: bool = False) -> Bytes:
    """Upright RGB or grey pixels, shrunk if need be so that neither side passes `longest_px`."""
    _check_size(len(data))
    mode = "L" if grey else "RGB"
    with _explained():
        image = _converted_upright(_open(io.BytesIO(data), mode, longest_px), mode)
        return np.array(_shrunk(image, longest_px))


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
    if not size_bytes:
        raise UnreadablePhotoError("The photo is empty.")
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
    except MemoryError as error:
        raise UnreadablePhotoError(
            "There is too little memory for the photo. Shrink it."
        ) from error
    except UnidentifiedImageError as error:
        raise UnreadablePhotoError("This is not a JPEG, HEIC, PNG, WebP or TIFF photo.") from error
    except Exception as error:  # each decoder has its own ways to fail
        raise UnreadablePhotoError("The photo is damaged or cut short.") from error


def _open(file: IO[bytes], mode: str, longest_px: int) -> Image.Image:
    """The photo with only its header read, if decoding it would take bounded memory."""
    is_jpeg = file.read(len(JPEG_START)) == JPEG_START
    file.seek(0)
    # Image.open refuses the 200 megapixels of some phones, however small they are to be decoded.
    image = JpegImageFile(file) if is_jpeg else Image.open(file, formats=FORMATS)
    is_baseline = is_jpeg and not image.info.get("progressive")
    if image.width * image.height > (MAX_JPEG_PIXELS if is_baseline else MAX_HELD_PIXELS):
        raise UnreadablePhotoError(TOO_MANY_PIXELS)
    if is_jpeg:  # which decodes straight to grey, and to a half, quarter or eighth of its size
        image.draft(mode, _fitted(image.size, longest_px))
    return image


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
        levels = np.nan_to_num(np.asarray(image, dtype=np.float32), posinf=0).clip(0)
        white = 65535 if image.mode.startswith("I;16") else levels.max() or 1
        image = Image.fromarray((levels * (255 / white)).round().astype(np.uint8))
    if image.has_transparency_data:
        paper = Image.new(mode, image.size, "white")
        image = image if image.mode == "RGBA" else image.convert("RGBA")
        paper.paste(image, mask=image)
        return paper
    return image if image.mode == mode else image.convert(mode)


def _degrees(tags: Mapping[int, Any], angle_tag: int, side_tag: int) -> float:
    degrees, minutes, seconds = map(float, tags[angle_tag])
    angle = degrees + minutes / 60 + seconds / 3600
    return -abs(angle) if tags.get(side_tag, "").upper().startswith(("S", "W")) else angle
