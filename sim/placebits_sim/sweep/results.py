"""What a sweep gives: a row for each run of each fleet, and their means with 95% intervals."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl
from scipy.special import stdtrit

from placebits_core.inputs.tables import write_csv
from placebits_sim.outputs import SUMMARY, write_json
from placebits_sim.scenario import Scenario
from placebits_sim.simulation.results import FAILURES

FORMAT = 1
KIND = "sweep"
INTERVAL = "_ci95"  # ends the name of the column that has a mean's 95% half-width
OUTPUTS = ("runs.csv", "means.csv")


@dataclass(frozen=True, eq=False)
class Sweep:
    scenario: Scenario  # the first variant's
    axes: dict[str, list[str]]
    replications: int
    generated: bool  # whether any run's photos are
    notes: list[str]  # every run's warnings about its inputs
    reused: int  # runs that an earlier sweep had finished
    runs: pl.DataFrame

    @cached_property
    def means(self) -> pl.DataFrame:
        """A row for each variant and fleet. A run that lacks a figure is left out of its mean."""
        figures = self.runs.select(pl.selectors.numeric()).drop("seed").columns
        estimates = [column for name in figures for column in self._estimate(name)]
        return self.runs.group_by(*self.axes, "fleet", maintain_order=True).agg(estimates)

    def summary(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "generated_photos": self.generated,
            "notes": self.notes,
            "varied": self.axes,
            "replications": self.replications,
            "means": self.means.to_dicts(),
        }

    def save(self, folder: Path) -> None:
        write_csv(self.runs, folder / "runs.csv")
        write_csv(self.means, folder / "means.csv")
        write_json(self.summary(), folder / SUMMARY)

    def _estimate(self, name: str) -> tuple[pl.Expr, pl.Expr]:
        """The mean, and the half-width of Student's interval, which needs two runs."""
        figure, count = pl.col(name), pl.col(name).count()
        t = count.replace_strict(self._t_by_count, default=None, return_dtype=pl.Float64)
        return figure.mean(), (t * figure.std() / count.sqrt()).alias(name + INTERVAL)

    @cached_property
    def _t_by_count(self) -> dict[int, float]:
        return {runs: float(stdtrit(runs - 1, 0.975)) for runs in range(2, self.replications + 2)}


def table_of(runs: Sequence[tuple[dict[str, str], int, dict[str, Any]]]) -> pl.DataFrame:
    """From each run's varied values, seed and summary."""
    # The varied values come first, and stand even where a figure has the same name.
    rows = [
        values | {"fleet": name, "seed": seed} | _flat(fleet) | values
        for values, seed, summary in runs
        for name, fleet in summary["fleets"].items()
    ]
    table = pl.DataFrame(rows, infer_schema_length=None)
    return table.cast({pl.Null: pl.Float64})


def _flat(fleet: dict[str, Any]) -> dict[str, Any]:
    return (
        {key: value for key, value in fleet.items() if not isinstance(value, dict)}
        | {f"{stage}_s": seconds for stage, seconds in fleet["seconds_by_stage"].items()}
        | {f"{part}_j": joules for part, joules in fleet["joules_by_part"].items()}
        | {f"failed_{why.replace('-', '_')}": fleet["failures"].get(why, 0) for why in FAILURES}
    )
