"""placebits simulate"""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from placebits.cli.connection import Ca, Cert, Insecure, Key, TokenFile, endpoint_of
from placebits.cli.output import AsJson, bytes_in_words, print_json, print_table

if TYPE_CHECKING:
    from placebits_sim.simulation.results import Run

ScenarioFile = Annotated[
    Path, Argument(help="A YAML file, or a name that `placebits scenarios` lists.")
]
Overrides = Annotated[
    list[str] | None,
    Option(
        "--set",
        metavar="KEY=VALUE",
        help="Change a key, as in fleets.NAME.link.round_trip='100 ms'. Repeat it. "
        "A fleet's key by itself, as in phones=500, changes every fleet.",
    ),
]

# Libraries read these as they load. A simulation is one thread of Python, beside which their own
# threads only spin, and polars would hold on to what each step of the report has finished with.
LEAN_LIBRARIES = {
    "OPENBLAS_NUM_THREADS": "1",
    "POLARS_MAX_THREADS": "1",
    "_RJEM_MALLOC_CONF": "dirty_decay_ms:0,muzzy_decay_ms:0",
}

# Each row of the table: its title, its key in a fleet's summary, and how to print that.
FIGURES: list[tuple[str, str, Callable[[Any], str]]] = [
    ("Codec", "codec", str),
    ("Phones", "phones", "{:,}".format),
    ("Queries completed", "queries_completed", "{:,}".format),
    ("Queries failed", "queries_failed", "{:,}".format),
    ("Still under way", "queries_in_flight", "{:,}".format),
    ("Scored", "scored_share", "{:.0%}".format),
    ("Right first answer", "top1", "{:.1%}".format),
    ("  by GPS alone", "top1_gps", "{:.1%}".format),
    ("  by region alone", "top1_region_only", "{:.1%}".format),
    ("Bits a query", "mean_bits", "{:,.0f}".format),
    ("Median latency", "latency_p50_s", "{:,.2f} s".format),
    ("99th percentile", "latency_p99_s", "{:,.2f} s".format),
    ("Energy a query", "joules_per_query", "{:,.2f} J".format),
    ("Battery an hour", "battery_drain_pct_per_h", "{:,.1f}%".format),
    ("Batteries emptied", "phones_emptied", "{:,}".format),
    ("Codebook downloads", "codebook_downloads", "{:,}".format),
    ("Sent", "uplink_bytes", bytes_in_words),
    ("Received", "downlink_bytes", bytes_in_words),
]


def simulate(
    scenario: ScenarioFile,
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="For the tables and the report. By default, SCENARIO.run here."),
    ] = None,
    overrides: Overrides = None,
    cloud: Annotated[
        str | None,
        Option(metavar="HOST:PORT", help="Take answers from a live server of the same index."),
    ] = None,
    ca: Ca = None,
    cert: Cert = None,
    key: Key = None,
    token_file: TokenFile = None,
    insecure: Insecure = False,
    as_json: AsJson = False,
) -> None:
    """Simulate fleets of phones: their latency, energy, traffic and accuracy.

    Example: placebits simulate tourists.yaml --set phones=5000 --out big.run
    """
    os.environ.update(LEAN_LIBRARIES | dict(os.environ))
    from placebits_sim.outputs import REPORT
    from placebits_sim.scenario import load_scenario
    from placebits_sim.scenario_shelf import find_scenario
    from placebits_sim.simulation import simulate as simulation

    out = out or Path(f"{scenario.stem}.run")
    live = endpoint_of(cloud, ca, cert, key, token_file, insecure) if cloud else None
    run = simulation.simulate(load_scenario(find_scenario(scenario), overrides or ()), out, live)
    if as_json:
        return print_json(run.summary())
    print_fleets(run)
    return print(f"Report: {out / REPORT}")


def print_fleets(run: "Run") -> None:
    fleets = run.summary()["fleets"]
    rows = [
        [title, *("–" if fleet[key] is None else spell(fleet[key]) for fleet in fleets.values())]
        for title, key, spell in FIGURES
    ]
    print_table(["", *fleets], rows)
    if run.generated:
        print("The photos are generated, so accuracy on real ones will differ.")
