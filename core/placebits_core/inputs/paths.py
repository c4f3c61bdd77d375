"""Paths in users' files, which may have been written on another system or be read on one."""
# ruff: noqa: PTH111, PTH118, PTH208

import os
import re
import unicodedata
from functools import cache, lru_cache, partial
from pathlib import Path, PureWindowsPath
from urllib.parse import unquote

from placebits_core.inputs.reading import folded

MAX_PATH_PARTS = 100
FILE_URL = re.compile(r"file:(?=/)(//localhost(?=/)|//(?=/))?(/(?=[A-Za-z]:))?")  # up to its path


class Locator:
    """Finds the files that paths relative to a folder mean, though written on another system.

    It works on strings and lists each folder once, since a manifest may have a million rows.
    """

    def __init__(self, folder: Path | str) -> None:
        self._folders = cache(partial(self._folders_meant, str(folder)))
        self._names = cache(_names_in)
        self._spellings = cache(lambda above: {folded(n): n for n in sorted(self._names(above))})

    def locate(self, written: str) -> str:
        """The file's absolute path or, if there is no such file, where it was expected."""
        if written.endswith('"'):  # Windows' "Copy as path" adds quotes
            written = written.strip('"')
        written = written.replace("\\", "/")
        if url := FILE_URL.match(written):
            written = unquote(written[url.end() :]).replace("\0", "")
        above, slash, name = written.rpartition("/")
        if name in ("", ".", "..", "~"):
            return self._folders(written)[0]
        folders = self._folders(above + slash)
        for folder in folders:
            if actual := self._entry(folder, name):
                return folder + actual
        return folders[0] + name

    def _folders_meant(self, start: str, written: str) -> list[str]:
        """The likeliest first, each ending in a separator."""
        folders = [os.path.normpath(os.path.join(start, os.path.expanduser(written)))]
        parts = PureWindowsPath(written).parts[:MAX_PATH_PARTS]
        if PureWindowsPath(written).drive:  # the files have moved along with what names them
            folders += [os.path.join(start, *parts[first:]) for first in range(1, len(parts) + 1)]
        return [os.path.join(self._respelt(folder), "") for folder in folders]

    def _respelt(self, folder: str) -> str:
        above, name = os.path.split(folder)
        if os.path.lexists(folder) or not name or folder.count(os.sep) > MAX_PATH_PARTS:
            return folder
        above = self._respelt(above)
        return os.path.join(above, self._entry(above, name) or name)

    def _entry(self, folder: str, name: str) -> str | None:
        """Windows and macOS take a name in any letter case, and store accents differently."""
        if name in (names := self._names(folder)):
            return name
        return self._spellings(folder).get(folded(name)) if names else None


def _names_in(folder: str) -> set[str]:
    try:
        return set(os.listdir(folder))
    except (OSError, ValueError):
        return set()


def relative_name(path: Path | str, folder: Path | str) -> str:
    """Valid text that is the same on every system, whatever bytes the file's name has."""
    above, separator, file = str(path).rpartition(os.sep)
    name = _way_to(above + separator, folder) + file
    if name.isascii():
        return name
    return unicodedata.normalize("NFC", os.fsencode(name).decode(errors="backslashreplace"))


@lru_cache(maxsize=4096)  # relpath takes longer than all the rest of a row
def _way_to(other: str, folder: Path | str) -> str:
    try:
        way = os.path.relpath(other, folder) + os.sep
    except ValueError:  # on another Windows drive
        way = other
    return way.replace(os.sep, "/").removeprefix("./")
