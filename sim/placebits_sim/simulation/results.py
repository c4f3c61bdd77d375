"""What a simulation stores. A report needs nothing else."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import polars as pl
import yaml

from placebits_core.errors import PlacebitsError
from placebits_core.files import claim_folder, write_atomically
from placebits_core.inputs.tables import FORMULA_START, write_csv
from placebits_sim.outputs import SUMMARY, damaged, read_summary, write_json, write_parquet
from placebits_sim.scenario import Scenario

FORMAT = 1
KIND = "simulation"

# Where a query's time goes. A row's `wait_s` and the rest add up to its latency.
STAGES = (
    "wait",  # for the phone to finish something else
    "download",  # of a catalog, model or codebook that the query lacked
    "compute",
    "promotion",
    "connect",
    "uplink",
    "queue",
    "service",
    "downlink",
    "retry",  # failed calls, and the pauses after them
)
QUERY_PARTS = ("cpu", "camera", "transfer", "promotion", "tail")  # what queries add
PARTS = (*QUERY_PARTS, "gps", "screen", "idle")
STATUSES = ("completed", "failed", "in-flight")
FAILURES = ("deadline", "no-coverage", "overloaded", "cloud-down", "stale", "overtaken", "battery")

Names = pl.Categorical()
_PHONE: dict[str, Any] = {"fleet": Names, "phone": pl.Int32}
_DEGREES: dict[str, Any] = {"lat": pl.Float64, "lon": pl.Float64}

TABLES: dict[str, dict[str, Any]] = {
    "queries": {
        **_PHONE,
        "time_s": pl.Float64,  # of the shutter
        "lat": pl.Float32,  # of the phone, to within a metre or so
        "lon": pl.Float32,
        "fix_lat": pl.Float64,  # null with no fix
        "fix_lon": pl.Float64,
        "region": pl.Int32,
        "photo": Names,
        "status": pl.Enum(STATUSES),
        "failure": pl.Enum(FAILURES),
        "latency_s": pl.Float64,  # null unless completed
        **{f"{stage}_s": pl.Float32 for stage in STAGES},
        "joules": pl.Float32,  # with its tail, until the phone next does something
        "bits": pl.Int32,
        "uplink_bytes": pl.Int64,
        "downlink_bytes": pl.Int64,
        "answer": Names,
        "unknown": pl.Boolean,
        "scored": pl.Boolean,
        "right": pl.Boolean,  # null unless scored
    },
    "phones": {
        **_PHONE,
        "queries_completed": pl.Int32,
        "queries_failed": pl.Int32,
        "on_s": pl.Float64,  # until the run ended, it left, or its battery was empty
        "emptied": pl.Boolean,
        "battery_pct": pl.Float64,  # at that time
        "joules_total": pl.Float64,
        **{f"{part}_j": pl.Float64 for part in PARTS},
        "codebook_downloads": pl.Int32,
        "download_bytes": pl.Int64,  # on the wire, of catalogs, models and codebooks
        "region_changes": pl.Int32,
        "handovers": pl.Int32,
        "uplink_bytes": pl.Int64,
        "downlink_bytes": pl.Int64,
    },
    # Every phone at evenly spaced times. Joules are those spent so far.
    "energy": {**_PHONE, "time_s": pl.Float32, "joules": pl.Float32, "battery_pct": pl.Float32},
    # The first phones of each fleet at evenly spaced times.
    "paths": {**_PHONE, "time_s": pl.Float32, **_DEGREES},
    # Closed rings, with their points in order.
    "outlines": {"region": pl.Int32, "ring": pl.Int32, **_DEGREES},
    # The query photos.
    "photos": {"photo": Names, "landmark": Names, **_DEGREES},
}
RESOLVED = "resolved.yaml"
OUTPUTS = (*(f"{name}.{suffix}" for name in TABLES for suffix in ("csv", "parquet")), RESOLVED)


@dataclass(frozen=True)
class FleetSummary:
    """A figure is None where there is nothing to take it over."""

    codec: str
    phones: int
    queries_completed: int
    queries_failed: int
    queries_in_flight: int
    queries_scored: int
    scored_share: float | None  # of those completed
    top1: float | None
    top1_gps: float | None  # on the same queries and fixes
    top1_region_only: float | None
    mean_bits: float | None
    throughput_qps: float
    latency_mean_s: float | None
    latency_p50_s: float | None
    latency_p95_s: float | None
    latency_p99_s: float | None
    seconds_by_stage: dict[str, float | None]  # means over completed queries
    failures: dict[str, int]
    joules_per_query: float | None  # QUERY_PARTS, over completed queries
    joules_total: float
    joules_by_part: dict[str, float]
    battery_drain_pct_per_h: float
    battery_life_h: float | None  # from full, at that rate
    phones_emptied: int
    codebook_downloads: int
    download_bytes: int
    uplink_bytes: int
    downlink_bytes: int


@dataclass(frozen=True, eq=False)
class Run:
    scenario: Scenario
    versions: dict[str, str]
    generated: bool  # whether the photos are
    notes: list[str]  # warnings about the inputs, such as traces that were mended
    fleets: dict[str, FleetSummary]
    queries: pl.DataFrame
    phones: pl.DataFrame
    energy: pl.DataFrame
    paths: pl.DataFrame
    outlines: pl.DataFrame
    photos: pl.DataFrame

    def summary(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "generated_photos": self.generated,
            "notes": self.notes,
            "fleets": {name: asdict(fleet) for name, fleet in self.fleets.items()},
            "versions": self.versions,
        }

    def save(self, folder: Path) -> None:
        (claim_folder(folder, KIND) / SUMMARY).unlink(missing_ok=True)
        write = write_csv if self.scenario.tables == "csv" else write_parquet
        for name in TABLES:
            write(getattr(self, name), folder / f"{name}.{self.scenario.tables}")
        write_atomically(folder / RESOLVED, self.scenario.as_yaml().encode())
        write_json(self.summary(), folder / SUMMARY)

    @classmethod
    def load(cls, folder: Path | str) -> Self:
        folder = Path(folder)
        if not (folder / SUMMARY).is_file():
            raise PlacebitsError(f"{folder} holds no finished simulation. Run it again.")
        summary = read_summary(folder / SUMMARY, FORMAT)
        if "fleets" not in summary:
            raise PlacebitsError(f"{folder} holds other results than a simulation's.")
        scenario = Scenario.model_validate(yaml.safe_load((folder / RESOLVED).read_bytes()))
        fleets = {name: FleetSummary(**fleet) for name, fleet in summary["fleets"].items()}
        tables = {name: _read(folder / f"{name}.{scenario.tables}") for name in TABLES}
        versions, generated = summary["versions"], summary["generated_photos"]
        return cls(scenario, versions, generated, summary["notes"], fleets, **tables)


def _read(path: Path) -> pl.DataFrame:
    try:
        return pl.read_parquet(path, glob=False) if path.suffix == ".parquet" else _read_csv(path)
    except pl.exceptions.PolarsError:
        raise damaged(path) from None


def _read_csv(path: Path) -> pl.DataFrame:
    as_written = (
        pl.selectors.categorical().cast(pl.String).str.replace(f"^'({FORMULA_START})", "$1")
    )
    table = pl.read_csv(path, schema=TABLES[path.stem], glob=False)
    return table.with_columns(as_written.cast(Names))
