"""From a finished cohort's logbook to its rows in the run's tables."""

from typing import Any

import numpy as np
import polars as pl

from placebits_core.arrays import Floats
from placebits_core.inputs.listing import has_truth
from placebits_sim.mobility.agenda import MOVE
from placebits_sim.scenario import Fleet
from placebits_sim.simulation.cohorts import Cohort, steady_watts
from placebits_sim.simulation.logbook import COMPLETED, CUT_SHORT, FAILED, NOT_BEGUN
from placebits_sim.simulation.results import FAILURES, QUERY_PARTS, STAGES, STATUSES, TABLES, Names
from placebits_sim.simulation.world import World

ENERGY_SAMPLES = 61
FEWEST_ENERGY_SAMPLES, ENERGY_ROWS = 13, 250_000  # a larger fleet is sampled less often


def table(name: str, columns: dict[str, Any], **same: object) -> pl.DataFrame:
    """One of the run's tables. NaN becomes null, and `same` are columns of one value."""
    schema = TABLES[name]
    constants = {column: pl.lit(value, schema[column]) for column, value in same.items()}
    frame = pl.DataFrame(columns, nan_to_null=True).with_columns(**constants)
    return frame.select(list(schema)).cast(pl.Schema(schema))


class Tabulator:
    def __init__(self, world: World, fleet: Fleet) -> None:
        self._fleet, photos = fleet, world.setting.photos
        self._photos = pl.Series([photo.name for photo in photos], dtype=Names)
        self._has_truth = np.array([has_truth(photo) for photo in photos])
        answers, unknown, right = zip(*world.answers.verdicts, strict=True)
        self._answers = pl.Series(answers, dtype=Names)
        self._unknown, self._right = np.array(unknown), np.array(right)
        samples = min(max(ENERGY_ROWS // fleet.phones, FEWEST_ENERGY_SAMPLES), ENERGY_SAMPLES)
        self._times_s = np.linspace(0, world.scenario.duration_s, samples)

    def tables(self, cohort: Cohort) -> dict[str, pl.DataFrame]:
        meters = [handset.meter for handset in cohort.handsets]
        on_s = np.array([meter.now_s for meter in meters])
        parts_j = np.array([meter.joules for meter in meters])
        rows, entries = cohort.agenda.items["row"], cohort.logbook.entries
        # An item's energy is all that was spent from its start to the next one's.
        begun = np.flatnonzero(entries["outcome"] != NOT_BEGUN)
        last = np.diff(rows[begun], append=-1) != 0
        spent_j, joules = entries["spent_j"][begun], np.zeros(len(entries))
        joules[begun] = np.where(last, parts_j.sum(axis=1)[rows[begun]], np.roll(spent_j, -1))
        joules[begun] -= spent_j
        queries = self._queries(cohort, on_s, joules)
        return {
            "queries": queries,
            "phones": self._phones(cohort, on_s, parts_j, queries),
            "energy": self._energy(cohort, on_s, joules),
        }

    def _queries(self, cohort: Cohort, on_s: Floats, joules: Floats) -> pl.DataFrame:
        items, entries = cohort.agenda.items, cohort.logbook.entries
        waited = items["time_s"] < on_s[items["row"]]
        taken = (items["photo"] != MOVE) & (waited | (entries["outcome"] != NOT_BEGUN))
        items, entries = items.compress(taken), entries.compress(taken)
        emptied = np.array([handset.meter.emptied for handset in cohort.handsets])[items["row"]]
        outcome = entries["outcome"].astype(int)
        outcome[(outcome <= CUT_SHORT) & emptied] = FAILED["battery"]
        completed, failed = outcome == COMPLETED, outcome > COMPLETED
        scored = completed & items["near"] & self._has_truth[items["photo"]]
        verdict = np.where(completed, entries["verdict"], 0)
        reasons = pl.Series([None, *FAILURES], dtype=pl.Enum(FAILURES))
        columns = {
            "phone": items["row"] + cohort.phones.start,
            **{name: items[name] for name in ("time_s", "lat", "lon", "fix_lat", "fix_lon")},
            **{name: entries[name] for name in ("region", "uplink_bytes", "downlink_bytes")},
            "photo": self._photos.gather(items["photo"]),
            "status": pl.Series(STATUSES, dtype=pl.Enum(STATUSES)).gather(
                2 - 2 * completed - failed
            ),
            "failure": reasons.gather(np.maximum(outcome - COMPLETED, 0)),
            "latency_s": np.where(completed, entries["end_s"] - items["time_s"], np.nan),
            **{f"{stage}_s": entries[f"{stage}_s"] for stage in STAGES},
            "joules": joules[taken],
            "bits": np.where(completed, entries["bits"], np.nan),
            "answer": self._answers.gather(verdict),
            "unknown": np.where(completed, self._unknown[verdict], np.nan),
            "scored": scored,
            "right": np.where(scored, self._right[verdict], np.nan),
        }
        return table("queries", columns, fleet=self._fleet.name)

    def _phones(
        self, cohort: Cohort, on_s: Floats, parts_j: Floats, queries: pl.DataFrame
    ) -> pl.DataFrame:
        handsets, steady = cohort.handsets, steady_watts(self._fleet)
        total_j = parts_j.sum(axis=1) + sum(steady.values()) * on_s
        rows = queries["phone"].to_numpy() - cohort.phones.start
        up, down = np.transpose([handset.meter.traffic for handset in handsets])
        columns = {
            "phone": np.array(cohort.phones),
            **{
                f"queries_{status}": np.bincount(rows, queries["status"] == status, len(handsets))
                for status in ("completed", "failed")
            },
            "on_s": on_s,
            "emptied": [handset.meter.emptied for handset in handsets],
            "battery_pct": self._battery_pct(total_j),
            "joules_total": total_j,
            **{f"{part}_j": parts_j[:, number] for number, part in enumerate(QUERY_PARTS)},
            **{f"{part}_j": watts * on_s for part, watts in steady.items()},
            **{
                count: [getattr(handset, count) for handset in handsets]
                for count in ("codebook_downloads", "download_bytes", "region_changes")
            },
            "handovers": cohort.handovers,
            "uplink_bytes": up,
            "downlink_bytes": down,
        }
        return table("phones", columns, fleet=self._fleet.name)

    def _energy(self, cohort: Cohort, on_s: Floats, joules: Floats) -> pl.DataFrame:
        """An item's energy is spread evenly from its start until the radio is idle again."""
        entries, spending = cohort.logbook.entries, joules > 0
        rows, joules = cohort.agenda.items["row"][spending], joules[spending]
        start_s = entries["start_s"][spending]
        end_s = np.maximum(entries["end_s"], entries["idle_from_s"])[spending]
        # With the phones end to end on one clock, one interpolation serves them all.
        lap_s = self._times_s[-1] + 1
        start_s, end_s = start_s + rows * lap_s, np.minimum(end_s, on_s[rows]) + rows * lap_s
        end_s[:-1] = np.minimum(end_s[:-1], start_s[1:])
        knots_s = np.r_[-1, np.column_stack([start_s, end_s]).ravel()]
        so_far_j = np.cumulative_sum(joules, include_initial=True).repeat(2)[:-1]
        laps_s = np.arange(len(on_s))[:, None] * lap_s
        earlier_j = np.interp(laps_s - 0.5, knots_s, so_far_j)
        total_j = np.interp(laps_s + self._times_s, knots_s, so_far_j) - earlier_j
        total_j += sum(steady_watts(self._fleet).values()) * np.minimum(
            self._times_s, on_s[:, None]
        )
        columns = {
            "phone": np.repeat(cohort.phones, len(self._times_s)),
            "time_s": np.tile(self._times_s, len(on_s)),
            "joules": total_j.ravel(),
            "battery_pct": self._battery_pct(total_j.ravel()),
        }
        return table("energy", columns, fleet=self._fleet.name)

    def _battery_pct(self, spent_j: Floats) -> Floats:
        return 100 * np.maximum(self._fleet.charge - spent_j / self._fleet.device.capacity_j, 0)
