"""Giving each codec of an index its rule, from rehearsals in a sample of the regions."""

import numpy as np

from placebits_cloud.building.journal import Journal
from placebits_cloud.building.teaching import Assignment, rehearse_shard
from placebits_cloud.index.index import Index
from placebits_cloud.index.manifest import CodecEntry, Entry
from placebits_cloud.learn.calibration import FOLDS, Trial, fit_rule
from placebits_cloud.learn.registry import METHODS
from placebits_core.execution.parallel import in_parallel

REHEARSED_PHOTOS = 4000  # regions are drawn until they hold this many


class Calibration(Entry):
    codecs: dict[str, CodecEntry]


def calibrated(journal: Journal, index: Index) -> Index:
    step = "calibration", index.version
    return index.with_changes(codecs=journal.once(step, Calibration, lambda: _fit(index)).codecs)


def _fit(index: Index) -> Calibration:
    codecs, regions = index.manifest.codecs, _rehearsed_regions(index)
    # Codecs that rehearse alike, such as those that send every word, share one rehearsal.
    alike = {name: (METHODS[entry.method].rehearsed, entry.bits) for name, entry in codecs.items()}
    stand_ins = {kind: name for name, kind in alike.items()}
    tasks = [
        (Assignment.of(index, codec, region), fold)
        for codec in stand_ins.values()
        for region in regions
        for fold in range(FOLDS)
    ]
    trials: dict[str, list[Trial]] = {codec: [] for codec in stand_ins.values()}
    rehearsals = in_parallel(rehearse_shard, tasks, "Rehearsing")
    for (task, _), found in zip(tasks, rehearsals, strict=True):
        trials[task.codec] += found
    fits = in_parallel(fit_rule, list(trials.values()), "Calibrating")
    rules = dict(zip(stand_ins, fits, strict=True))
    return Calibration(
        codecs={
            name: entry.model_copy(update={"rule": rules[alike[name]]})
            for name, entry in codecs.items()
        }
    )


def _rehearsed_regions(index: Index) -> list[int]:
    drawn = np.random.default_rng(index.manifest.seed).permutation(index.catalog.atlas.regions)
    photos = np.cumsum([index.manifest.regions[region].photos for region in drawn])
    chosen: list[int] = drawn[: np.searchsorted(photos, REHEARSED_PHOTOS) + 1].tolist()
    return chosen
