"""Logs with no header, whose columns are known by their places."""

from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from placebits_core.arrays import Floats
from placebits_core.errors import PlacebitsError
from placebits_core.inputs.reading import read_lines


def read_columns(
    path: Path, layout: str, numbers_of: Callable[[str], Sequence[float]], skip_lines: int = 0
) -> Floats:
    """The columns that `numbers_of` takes from each line. It raises ValueError on a bad one."""
    rows = []
    for line, text in enumerate(islice(read_lines(path), skip_lines, None), skip_lines + 1):
        try:
            if not text.isspace():
                rows.append(numbers_of(text))
        except ValueError as error:
            raise PlacebitsError(
                f"{path}, line {line}: expected '{layout}' but found {text.strip()!r:.80}. "
                "Mend or delete the line."
            ) from error
    if not rows:
        raise PlacebitsError(f"{path} has no rows of '{layout}'.")
    return np.array(rows).T
