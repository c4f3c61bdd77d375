"""The simulator."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks import peer_simpy
from benchmarks.inputs import LARGE, Inputs
from benchmarks.processes import measured
from benchmarks.rows import Row

HOUR_S = 3600
USUAL_PHONES = 10_000


def scenario(path: Path, index: Path, photos: Path, phones: int) -> Path:
    """Walkers on 3G who make a query a minute for an hour."""
    fleet = {"name": "walkers", "phones": phones, "link": "3g"}
    written = {"duration": f"{HOUR_S} s", "index": index, "photos": photos, "fleets": [fleet]}
    path.write_text(json.dumps(written, default=str))
    return path


def rows(inputs: Inputs) -> Iterator[Row]:
    city = inputs.index, inputs.manifest
    large = inputs.generated_index(LARGE), inputs.generated(LARGE)
    for name, setting in {"city": city, f"{LARGE:,} photos": large}.items():
        inputs.clear()
        file = scenario(inputs.folder / "walkers.yaml", *setting, USUAL_PHONES)
        simulate = partial(measured, "simulate", file, f"--out={inputs.out}")
        simulate("--set=phones=100")  # fills the caches
        before_s, run = peer_simpy.query_s(USUAL_PHONES, HOUR_S), simulate()
        bare_s = min(before_s, peer_simpy.query_s(USUAL_PHONES, HOUR_S))
        queries = run.printed["fleets"]["walkers"]["queries_completed"]
        yield Row(
            f"A query of {USUAL_PHONES:,} phones, {name}",
            run.cpu_s / queries,
            "SimPy with no model",
            bare_s,
            f"{queries:,} queries in {run.cpu_s:.1f} CPU-s and {run.peak_bytes / 1e6:,.0f} MB",
        )
