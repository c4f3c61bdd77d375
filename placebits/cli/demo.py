"""placebits demo"""

from pathlib import Path
from typing import Annotated

from typer import Option

from placebits.cli.output import AsJson, print_json
from placebits.cli.simulate import print_fleets


def demo(
    out: Annotated[Path, Option(metavar="DIR", help="Where to put it all.")] = Path(
        "placebits-demo"
    ),
    as_json: AsJson = False,
) -> None:
    """Generate a city, index it, and simulate phones that search it. It takes under a minute.

    Example: placebits demo --out demo
    """
    from placebits.demonstration import RUN, run_demo
    from placebits_sim.city import CitySettings
    from placebits_sim.outputs import REPORT

    run, report = run_demo(out, CitySettings()), out / RUN / REPORT
    if as_json:
        return print_json(run.summary() | {"report": report})
    print(
        "Phones walk through a city and photograph its landmarks. Each fleet has the same walks\n"
        "and photos, and asks the cloud what it sees in a different way."
    )
    print_fleets(run)
    return print(f"Report: {report}\nTo try other settings, edit {out / 'scenario.yaml'}")
