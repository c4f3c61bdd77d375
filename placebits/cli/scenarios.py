"""placebits scenarios"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from placebits.cli.output import AsJson, print_json, print_table
from placebits_core.errors import PlacebitsError


def scenarios(
    name: Annotated[str | None, Argument(help="One to copy out. Without it, list them.")] = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Where the copy goes. By default, NAME.yaml.")
    ] = None,
    schema: Annotated[bool, Option("--schema", help="Print the JSON Schema.")] = False,
    as_json: AsJson = False,
) -> None:
    """List the shipped scenarios, or copy one out to edit, with its JSON Schema beside it.

    Example: placebits scenarios tourists --out my-city.yaml
    """
    from placebits_sim.scenario import load_scenario
    from placebits_sim.scenario_shelf import copy_scenario, json_schema, shipped_scenarios

    if schema:
        return print_json(json_schema())
    if name:
        copy = copy_scenario(name, out)
        if as_json:
            return print_json({"path": copy})
        return print(f"Wrote {copy}. Edit it, then run it with placebits simulate.")
    if out:
        raise PlacebitsError("Name the scenario to copy, as in: placebits scenarios tourists")
    listed = [
        {"name": known, "question": load_scenario(path).question, "path": str(path)}
        for known, path in shipped_scenarios().items()
    ]
    if as_json:
        return print_json({"scenarios": listed})
    print_table(["Name", "Question"], ([row["name"], row["question"]] for row in listed), text=2)
    return print("Run one with placebits simulate NAME, or copy it with placebits scenarios NAME.")
