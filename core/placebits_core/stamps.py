"""Short keys that change when anything decisive does, so that finished work can be kept."""

import hashlib
import os
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from importlib.resources import files
from pathlib import Path

import polars as pl


def key_of(*decisive: object) -> str:
    """Of values whose `repr` says all about them."""
    return hashlib.sha256(repr(decisive).encode()).hexdigest()[:24]


def table_stamp(table: pl.DataFrame) -> str:
    return hashlib.sha256(table.hash_rows().to_numpy().tobytes()).hexdigest()


def files_stamp(paths: Iterable[Path | bytes]) -> str:
    """Without reading them. Any write moves a file's ctime, even one that puts its mtime back."""
    digest = hashlib.sha256()
    for path in paths:
        with suppress(OSError, ValueError):
            status = os.stat(path)  # noqa: PTH116 (a million Paths would take seconds to make)
            digest.update(b"%d %d %d" % (status.st_size, status.st_mtime_ns, status.st_ctime_ns))
        digest.update(b"\n")
    return digest.hexdigest()


@cache
def code_stamp(*packages: str) -> str:
    """Of the source, not the version, since a researcher may edit a learner between runs."""
    folders = [Path(str(files(package))) for package in packages]
    return key_of([path.read_bytes() for top in folders for path in sorted(top.rglob("*.py"))])
