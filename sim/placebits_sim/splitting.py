"""Holding some of a collection's photos out as queries, in a manifest."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from placebits_core.errors import PlacebitsError
from placebits_core.inputs.collection import read_collection
from placebits_core.inputs.listing import PhotoRecord, has_truth
from placebits_core.inputs.paths import relative_name
from placebits_core.inputs.tables import write_csv
from placebits_sim.generated import require_files


@dataclass(frozen=True)
class Split:
    references: int
    queries: int
    landmarks: int
    with_position: int


def split_collection(
    source: Path | str, out: Path | str, share: float = 0.25, seed: int = 0
) -> Split:
    """Write a new manifest of a folder or manifest, with a share of each landmark as queries."""
    source, out = Path(source), Path(out)
    if not 0 < share <= 1:
        raise PlacebitsError(f"--share must be above 0 and at most 1, not {share:g}.")
    if seed < 0:
        raise PlacebitsError("--seed must be 0 or more.")
    if out.exists():
        raise PlacebitsError(f"{out} already exists, so it was left alone. Choose another --out.")
    require_files(source, "a manifest")
    records = read_collection(source)
    queries = _held_out(records, share, seed)
    if not queries:
        raise PlacebitsError(
            f"No photo of {source} can be a query, since nothing would tell its right answer. Put "
            "two or more photos of a landmark in a sub-folder named after it, or use photos that "
            "have positions."
        )
    folder = out.parent.resolve()
    columns = {
        "path": [relative_name(record.path, folder) for record in records],
        "landmark": [record.landmark or None for record in records],
        "lat": [record.lat for record in records],
        "lon": [record.lon for record in records],
        "split": ["query" if record in queries else "reference" for record in records],
        "group": [record.group or None for record in records],
    }
    write_csv(pl.DataFrame(columns), out)
    return Split(
        references=len(records) - len(queries),
        queries=len(queries),
        landmarks=len({record.landmark for record in records} - {""}),
        with_position=sum(record.lat is not None for record in records),
    )


def _held_out(records: Sequence[PhotoRecord], share: float, seed: int) -> set[PhotoRecord]:
    """Near-copies go together. Photos with a position and no landmark count as one landmark."""
    shows = {_group_of(record): record.landmark for record in records if has_truth(record)}
    landmarks = defaultdict(list)
    for group, landmark in shows.items():
        landmarks[landmark].append(group)
    rng = np.random.default_rng(seed)
    chosen: set[str] = set()
    for groups in landmarks.values():
        most = len(groups) if share == 1 else len(groups) - 1  # one stays, to be found
        count = min(max(round(share * len(groups)), 1), most)
        chosen.update(rng.permutation(groups)[:count].tolist())
    return {record for record in records if _group_of(record) in chosen}


def _group_of(record: PhotoRecord) -> str:
    return record.group or record.name
