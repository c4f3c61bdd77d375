"""The bytes and lines of users' files, up to a limit, and the names in them."""

import codecs
import gzip
import io
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import IO

from placebits_core.errors import PlacebitsError

MAX_FILE_BYTES = 256_000_000
MAX_LINES, MAX_LINE_CHARACTERS = 3_000_000, 1_000_000
MAX_VALUES = 10_000_000  # each of which a parser turns into about 100 bytes
BADLY_PACKED = gzip.BadGzipFile, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError
UNSEEN = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1f\x7f-\x84\x86-\x9f\u200b\ufeff]")


def one_line(text: str) -> str:
    """Text with single spaces, and nothing that is invisible or that a terminal would act on."""
    return " ".join(UNSEEN.sub("", text).split())


def folded(name: str) -> str:
    """What is left of a name without letter case, spacing and the way its accents are stored."""
    return one_line(unicodedata.normalize("NFKC", name)).casefold()


def read_file(path: Path, first_bytes: int | None = None) -> bytes:
    """The bytes of a manifest or trace, or the first few. A .gz or .kmz file is unpacked."""
    too_big = PlacebitsError(f"{path} holds over {MAX_FILE_BYTES // 10**6} MB. Split it up.")
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise too_big
        with _opened(path) as file:
            data = file.read(first_bytes or MAX_FILE_BYTES + 1)
    except BADLY_PACKED as error:
        raise PlacebitsError(f"Cannot unpack {path} ({error}). Export it again.") from error
    except OSError as error:
        raise PlacebitsError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    if len(data) > MAX_FILE_BYTES:
        raise too_big
    return data


def read_values(path: Path, marks: bytes) -> bytes:
    """The bytes of a file in which each of the `marks` begins a value, if not too many do."""
    data = read_file(path)
    if sum(map(data.count, marks)) > MAX_VALUES:
        raise PlacebitsError(f"{path} holds over {MAX_VALUES:,} values. Split it up.")
    return data


def read_lines(path: Path) -> Iterator[str]:
    """The lines of a UTF-8 file, whatever its line ends, with or without a byte-order mark."""
    return chain.from_iterable(_batches_of_lines(path))  # a generator step a line is slower


def _batches_of_lines(path: Path) -> Iterator[list[str]]:
    # Fixed-width exports leave NULs, and files joined end to end each bring their mark.
    data = read_file(path).replace(b"\0", b"").replace(codecs.BOM_UTF8, b"")
    if max(data.count(b"\n"), data.count(b"\r")) > MAX_LINES:
        raise PlacebitsError(f"{path} has over {MAX_LINES:,} lines. Split it up.")
    text = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8")
    try:
        while lines := text.readlines(io.DEFAULT_BUFFER_SIZE):
            if max(map(len, lines)) > MAX_LINE_CHARACTERS:
                raise PlacebitsError(
                    f"{path} has a line of over {MAX_LINE_CHARACTERS:,} characters. "
                    "Put each row on a line of its own."
                )
            yield lines
    except UnicodeDecodeError as error:
        raise PlacebitsError(
            f"{path} is not UTF-8 text. Save it as UTF-8 (in a spreadsheet, as 'CSV UTF-8')."
        ) from error


def _opened(path: Path) -> IO[bytes] | gzip.GzipFile:
    match path.suffix.lower():
        case ".gz":
            return gzip.open(path)
        case ".kmz":
            with zipfile.ZipFile(path) as archive:
                for entry in archive.infolist():
                    # KMZ allows no other compression, and zipfile cannot bound what others yield.
                    plain = entry.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
                    if plain and entry.filename.lower().endswith(".kml"):
                        return archive.open(entry)
            raise zipfile.BadZipFile("no KML file is in it")
    return path.open("rb")
