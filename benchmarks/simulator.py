"""The simulator."""

import json
from collections.abc import Iterator
from pathlib import Path

from benchmarks import peer_simpy
from benchmarks.inputs import LARGE, Inputs
from benchmarks.processes import measured
from benchmarks.rows import Row

HOUR_S = 3600
USUAL_PHONES = 10_000
BARE_S = 900  # of simulated time: its speed is steady by then


def scenario(path: Path, index: Path, photos: Path, phones: int, codec: str = "") -> Path:
    """Walkers on 3G who make a query a minute for an hour."""
    fleet = {"name": "walkers", "phones": phones, "codec": codec, "link": "3g"}
    written = {"duration": f"{HOUR_S} s", "index": index, "photos": photos, "fleets": [fleet]}
    path.write_text(json.dumps(written, default=str))
    return path


def rows(inputs: Inputs) -> Iterator[Row]:
    city = inputs.index, inputs.manifest
    large = inputs.generated_index(LARGE), inputs.generated(LARGE)
    for name, setting in {"city": city, f"{LARGE:,} photos": large}.items():
        for phones in (10, USUAL_PHONES):  # the first only fills the caches
            file = scenario(inputs.folder / "walkers.yaml", *setting, phones)
            before_s = peer_simpy.query_s(phones, BARE_S)
            run = measured("simulate", file, f"--out={inputs.folder / 'walkers.run'}")
        bare_s = min(before_s, peer_simpy.query_s(USUAL_PHONES, BARE_S))
        queries = run.printed["fleets"]["walkers"]["queries_completed"]
        yield Row(
            f"A query of {USUAL_PHONES:,} phones, {name}",
            run.cpu_s / queries,
            "SimPy with no model",
            bare_s,
            f"{queries:,} queries in {run.cpu_s:.1f} CPU-s and {run.peak_bytes / 1e6:,.0f} MB",
        )
