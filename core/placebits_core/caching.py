"""Files that only save time. A damaged one is a miss, and failing to write one loses nothing."""

from hashlib import sha256
from pathlib import Path

from placebits_core.errors import warn_once
from placebits_core.files import write_atomically

CHECKSUM_BYTES = 32


def recall(folder: Path, file: str, key: str) -> bytes:
    """What was kept under this key, or nothing."""
    try:
        stored = (folder / file).read_bytes()
    except OSError:
        return b""
    data = stored[CHECKSUM_BYTES:]
    return data if stored.startswith(_checksum(key, data)) else b""


def keep(folder: Path, file: str, key: str, data: bytes) -> None:
    try:
        write_atomically(folder / file, _checksum(key, data) + data)
    except OSError as failure:
        warn_once(
            f"Nothing is being kept in {folder}: {failure.strerror}. "
            "Set PLACEBITS_CACHE to another folder."
        )


def _checksum(key: str, data: bytes) -> bytes:
    return sha256(key.encode() + b"\0" + data).digest()
