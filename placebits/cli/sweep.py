"""placebits sweep"""

from pathlib import Path
from typing import Annotated

from typer import Option

from placebits.cli.cluster import Scheduler
from placebits.cli.output import AsJson, note, print_json, print_table
from placebits.cli.simulate import Overrides, ScenarioFile


def sweep(
    scenario: ScenarioFile,
    vary: Annotated[
        list[str], Option(metavar="KEY=A,B,C", help="Repeat it to try every combination.")
    ],
    out: Annotated[Path, Option(metavar="DIR", help="Runs finished here before are reused.")],
    replications: Annotated[int, Option(metavar="N", help="Seeds for each combination.")] = 5,
    overrides: Overrides = None,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
) -> None:
    """Simulate a scenario over a grid of values, with 95% intervals, on all cores.

    Example: placebits sweep tourists --vary "query_interval=10 s,1 min,5 min" --out intervals
    """
    from placebits_sim.outputs import REPORT
    from placebits_sim.report.measures import GENERATED
    from placebits_sim.report.sweep import table
    from placebits_sim.sweep.plan import parse_axes
    from placebits_sim.sweep.running import run_sweep

    result = run_sweep(scenario, parse_axes(vary), out, replications, overrides or (), scheduler)
    if result.reused:
        note(f"Runs reused from {out}: {result.reused:,}.")
    if as_json:
        return print_json(result.summary())
    main_figures = table(result)
    print_table(main_figures.header, main_figures.rows, main_figures.text)
    if result.generated:
        print(GENERATED)
    return print(f"Report: {out / REPORT}. {main_figures.caption}")
