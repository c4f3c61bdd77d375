"""Delimited text: read as people and spreadsheets save it, written so that text stays text."""

import csv
import io
import math
import re
import unicodedata
from array import array
from collections.abc import Callable, Iterator, Mapping, MutableSequence, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import islice
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, SupportsIndex

import numpy as np

from placebits_core.arrays import Floats
from placebits_core.errors import PlacebitsError
from placebits_core.files import write_atomically
from placebits_core.inputs.reading import folded, one_line, read_lines

if TYPE_CHECKING:
    import polars as pl

MAX_HEADER_LINE = 50
MAX_HEADER_CHARACTERS = 20_000
BATCH_ROWS = 500  # few enough to be gone before the garbage collector looks at them
SEPARATORS = ",;\t| "
NO_VALUE = frozenset({"", "-", "na", "n/a", "#n/a", "nan", "null"})
FOOTER = re.compile(r"(total|count)[a-z ]*: ?[\d,]+( [a-z]+)?|\(?[\d,]+ (rows?|photos|files)\)?")
FORMULA_START = r"[=+\-@\t\r]"

# Each column that a caller wants, with the headings it may go by, the most telling first.
# Headings are given in lower case, as letters and digits only.
Headings = Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class Table:
    """The wanted columns of a file. One that the file lacks reads as blank."""

    path: Path
    lines: Sequence[int]
    headings: dict[str, str]  # as the file spells them
    cells: dict[str, list[str]]
    others: dict[str, str]  # each unwanted column's heading, and its last cell as a sample

    def error(self, row: SupportsIndex, problem: str) -> PlacebitsError:
        return PlacebitsError(f"{self.path}, line {self.lines[int(row)]}: {problem}")

    def text(self, column: str) -> list[str]:
        return self.cells.get(column) or [""] * len(self.lines)

    def labels(self, column: str) -> list[str]:
        """Names, where those that differ only in case or spacing take the first one's spelling."""
        first = dict.fromkeys(NO_VALUE, "")
        spelling = {
            cell: first.setdefault(folded(cell), unicodedata.normalize("NFC", one_line(cell)))
            for cell in dict.fromkeys(self.text(column))
        }
        return list(map(spelling.__getitem__, self.text(column)))

    def numbers(
        self, column: str, read: Callable[[str], float] = float, what: str = "a plain number"
    ) -> Floats:
        """Numbers, with NaN for blanks. A comma is the decimal mark where no cell has a point."""
        cells = self.text(column)
        try:  # nearly every column, and several times as quick
            values = np.fromiter(map(float, cells), float, len(cells))
        except ValueError:
            mark = "." if any("." in cell for cell in cells) else ","
            values = np.array([_number(cell, mark, read) for cell in cells])
        for row in np.flatnonzero(~np.isfinite(values)):
            if cells[row].lower() not in NO_VALUE:
                raise self.error(
                    row,
                    f"{cells[row]!r:.60} in the column {self.headings[column]!r} is not {what}. "
                    "Write it like 12.5, with the same decimal mark in every row.",
                )
        return values


def read_table(path: Path, wanted: Headings, required: Sequence[Sequence[str]]) -> Table:
    """The `wanted` columns of a file whose header has all of any one set in `required`."""
    header_line, separator, header = _find_header(path, wanted, required)
    places = _places(header, wanted)
    _check_header(f"{path}, line {header_line}", header, wanted, places)
    lines, last_two = array("l"), [header]
    cells: dict[str, list[str]] = {name: [] for name in places}
    rows = _rows(path, header_line, separator, header, lines)
    while batch := list(islice(rows, BATCH_ROWS)):
        last_two = [last_two[-1], *batch[-2:]][-2:]
        for name, at in places.items():
            cells[name] += _cells(batch, at)
    row = last_two[-1]
    if FOOTER.fullmatch(folded(" ".join(row))):
        row = last_two[0]
        lines.pop()
        for column in cells.values():
            column.pop()
    if not lines:
        raise PlacebitsError(f"{path} has no rows below its header.")
    if folded(row[0]).rstrip(":") in ("total", "totals", "sum"):
        raise PlacebitsError(f"{path}, line {lines[-1]}: this is a row of totals. Delete it.")
    headings = {name: header[at] for name, at in places.items()}
    others = {heading: row[at] for at, heading in enumerate(header) if at not in places.values()}
    return Table(path, lines, headings, cells, others)


def write_csv(frame: "pl.DataFrame", path: Path) -> None:
    """Write a table. Text that a spreadsheet would run as a formula gets an apostrophe first."""
    import polars as pl  # slow to import, and reading does without it

    text = pl.selectors.string() | pl.selectors.categorical() | pl.selectors.by_dtype(pl.Enum)
    safe = frame.with_columns(text.cast(pl.String).str.replace(f"^{FORMULA_START}", "'$0"))
    file = io.BytesIO()
    safe.rename(lambda name: re.sub(f"^(?={FORMULA_START})", "'", name)).write_csv(file)
    write_atomically(path, file.getvalue())


def _number(cell: str, decimal_mark: str, read: Callable[[str], float]) -> float:
    try:
        return read(cell.replace(decimal_mark, ".").replace("−", "-")) if cell else math.nan
    except ValueError:
        return math.nan


def heading_key(heading: str) -> str:
    """'Latitude (deg)' and 'latitude' are one heading."""
    return re.sub(r"[(\[][^()\[\]]*[)\]]|[\W_]", "", folded(heading))


def _places(header: list[str], wanted: Headings) -> dict[str, int]:
    keys = [heading_key(heading) for heading in header]
    found = {name: [key for key in known if key in keys] for name, known in wanted.items()}
    return {name: keys.index(matches[0]) for name, matches in found.items() if matches}


def _find_header(
    path: Path, wanted: Headings, required: Sequence[Sequence[str]]
) -> tuple[int, str, list[str]]:
    """The line and separator that give the most known headings, so that titles are passed over."""
    best, best_rank = None, (False, 1)
    for line, text in enumerate(islice(read_lines(path), MAX_HEADER_LINE), start=1):
        for separator in SEPARATORS:
            start = [text[:MAX_HEADER_CHARACTERS].rstrip("\n")]
            cells = next(csv.reader(start, delimiter=separator, skipinitialspace=True))
            header = [cell.strip() for cell in cells]
            known = _places(header, wanted).keys()
            # Spaces come last, and need two headings: a title may well be "Landmark photo list".
            rank = separator != " ", len(known)
            if rank > best_rank and any(known >= set(names) for names in required):
                best, best_rank = (line, separator, header), rank
    if best is None:
        names = " and ".join(repr(name) for name in required[0])
        raise PlacebitsError(
            f"{path} has no header row with {names} in its first {MAX_HEADER_LINE} lines. "
            "Name the columns in a row above the data."
        )
    return best


def _check_header(where: str, header: list[str], wanted: Headings, places: dict[str, int]) -> None:
    keys = [heading_key(heading) for heading in header]
    for at in places.values():
        if keys.count(keys[at]) > 1:
            raise PlacebitsError(f"{where}: two columns are named {header[at]!r}. Rename one.")
    absent = [name for name in wanted if name not in places]
    known = {key for spellings in wanted.values() for key in spellings}
    for heading, key in zip(header, keys, strict=True):
        if key not in known and (meant := get_close_matches(key, absent, n=1, cutoff=0.87)):
            raise PlacebitsError(
                f"{where}: is the column {heading!r} meant to be {meant[0]!r}? "
                "Correct it, or give it a name that is less alike."
            )


def _cells(rows: list[list[str]], at: int) -> Iterator[str]:
    """One column of some rows. Equal cells share one string, since names and splits repeat."""
    cells = list(map(str.strip, map(itemgetter(at), rows)))
    if "'" in "".join(cells):
        cells = [re.sub(f"^'(?={FORMULA_START})", "", cell) for cell in cells]
    shared: dict[str, str] = {}
    return map(shared.setdefault, cells, cells)


def _rows(
    path: Path, header_line: int, separator: str, header: list[str], lines: MutableSequence[int]
) -> Iterator[list[str]]:
    """The rows that hold data, as wide as the header. `lines` gains the first line of each."""
    below = islice(read_lines(path), header_line, None)
    reader = csv.reader(below, delimiter=separator, skipinitialspace=True, strict=True)
    has_data, width = re.compile(r"\w").search, len(header)
    line = header_line + 1
    try:
        for row in reader:
            if len(row) != width:
                if has_data("".join(row[width:])):
                    raise PlacebitsError(
                        f"{path}, line {line}: the row has {len(row)} cells and the header "
                        f"{width}. Put double quotes around a value that holds {separator!r}."
                    )
                is_comment = len(row) == 1 and row[0].startswith("# ")
                row = [*([] if is_comment else row), *[""] * width][:width]
            # Files joined end to end repeat their header.
            if (has_data(row[0]) or has_data("".join(row))) and row != header:
                lines.append(line)
                yield row
            line = header_line + reader.line_num + 1
    except csv.Error as error:
        raise PlacebitsError(
            f"{path}, line {line}: a quoted value does not end where its cell does, or is very "
            "long. Check the double quotes."
        ) from error
