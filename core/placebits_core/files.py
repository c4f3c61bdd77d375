"""Writing files so that an interruption or a mistyped path loses nothing."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path

from placebits_core.errors import PlacebitsError

MARKER = ".placebits"


def cache_folder(purpose: str) -> Path:
    """Where to keep what can be worked out again. PLACEBITS_CACHE moves it."""
    return (
        Path(os.environ.get("PLACEBITS_CACHE") or user_cache_path("placebits")).absolute() / purpose
    )


def write_atomically(path: Path, data: bytes) -> None:
    """A reader sees the old file or the new one, never a part of either."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        draft.write_bytes(data)
        draft.replace(path)
    except OSError as failure:  # a full disk names no file, and the draft's name tells nothing
        raise OSError(failure.errno, failure.strerror, str(path)) from None
    finally:
        draft.unlink(missing_ok=True)


def flush_to_disk(path: Path) -> None:
    """So that the file outlasts a power cut."""
    with path.open("rb+") as stream:
        os.fsync(stream)


def holds(folder: Path, kind: str) -> bool:
    """Whether `folder` was claimed for this kind of output."""
    marker = folder / MARKER
    return marker.is_file() and marker.read_text().strip() == kind


def claim_folder(folder: Path, kind: str) -> Path:
    """Make `folder` ours to write a `kind` of output in, unless it holds anything else."""
    if _is_unused(folder):
        folder.mkdir(parents=True, exist_ok=True)
        (folder / MARKER).write_text(kind + "\n")
    elif not holds(folder, kind):
        raise PlacebitsError(
            f"{folder} already exists and is not a placebits {kind}, so it was left alone. "
            "Choose a new or empty folder."
        )
    return folder


@contextmanager
def sole_writer(folder: Path) -> Iterator[Path]:
    """Keep other writers out of `folder`. The lock ends with the process, however that ends."""
    from filelock import FileLock, Timeout  # slow to import, and a search does without it

    try:
        lock = FileLock(folder / ".lock", blocking=False).acquire()
    except Timeout:
        raise PlacebitsError(f"Another placebits is writing {folder}. Wait for it.") from None
    with lock:
        for draft in folder.glob(".*.partial"):  # of a writer that was killed
            draft.unlink(missing_ok=True)
        yield folder


def _is_unused(folder: Path) -> bool:
    """A kill or a full disk in the midst of a claim leaves an empty marker."""
    if not folder.is_dir():
        return not folder.exists()
    return all(file.name == MARKER and not file.stat().st_size for file in folder.iterdir())
