"""placebits study"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from placebits.cli.cluster import Scheduler
from placebits.cli.output import AsJson, note, print_json


def study(
    manifest: Annotated[
        Path, Argument(help="A CSV manifest of references, and of rows marked `query`.")
    ],
    out: Annotated[Path, Option(metavar="DIR", help="Work finished here before is reused.")],
    experiment: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Run only this one, such as bits or hard. Repeat it."),
    ] = None,
    other_city: Annotated[
        Path | None,
        Option(
            metavar="SOURCE_OR_INDEX",
            help="Whose vocabulary to try on these photos.  [default: a generated city]",
        ),
    ] = None,
    seed: Annotated[int, Option(help="For learning, GPS error and the altered photos.")] = 0,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
) -> None:
    """Repeat the experiments of Ji et al. 2011 and 2014 on your photos, and write a report.

    Example: placebits study photos.csv --out study
    """
    from placebits_sim.outputs import REPORT
    from placebits_sim.report.study.findings import findings
    from placebits_sim.report.study.layout import cautions
    from placebits_sim.study.study import run_study

    result = run_study(manifest, out, experiment or (), other_city, seed, scheduler)
    for caution in cautions(result):
        note(caution)
    if as_json:
        return print_json(result.summary())
    for finding in findings(result):
        print(f"- {finding.headline}")
    return print(f"Report: {out / REPORT}")
