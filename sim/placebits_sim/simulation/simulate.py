"""Running a scenario."""

import logging
import platform
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from importlib.metadata import version
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from placebits_core.errors import PlacebitsError
from placebits_core.execution.parallel import in_parallel
from placebits_core.execution.progress import with_progress
from placebits_core.files import claim_folder, sole_writer
from placebits_proto import services_pb2 as pb
from placebits_sim.outputs import REPORT, replacing
from placebits_sim.report.simulation import write_report
from placebits_sim.scenario import Scenario
from placebits_sim.simulation.cohorts import FleetInputs, launch
from placebits_sim.simulation.maps import outlines_table, paths_table, photos_table
from placebits_sim.simulation.memory import (
    collecting_seldom,
    give_back_memory,
    repays_huge_pages,
    use_huge_pages,
)
from placebits_sim.simulation.results import KIND, OUTPUTS, FleetSummary, Run
from placebits_sim.simulation.setting import Setting
from placebits_sim.simulation.summary import summarise
from placebits_sim.simulation.tabulation import Tabulator
from placebits_sim.simulation.work import Respond
from placebits_sim.simulation.world import World

if TYPE_CHECKING:  # gRPC is loaded only for a live cloud
    from placebits_core.rpc.endpoint import Endpoint

WORTH_A_PROCESS = 30_000  # queries in a world: fewer take less time than starting one
PROGRESS_STEPS = 50
LIBRARIES = ("placebits", "simpy", "numpy", "opencv-python-headless", "polars")

Tables = dict[str, pl.DataFrame]
FleetResult = tuple[FleetSummary, Tables]


def simulate(
    scenario: Scenario,
    out: Path | str | None = None,
    cloud: "Endpoint | str | None" = None,
    parallel: bool = True,
    memoise: bool = True,
) -> Run:
    """Run a scenario and, with `out`, write its tables and report there.

    `cloud` is the HOST:PORT of a server of the same index, to take answers from. Neither
    `parallel`, which puts separate worlds on separate cores, nor `memoise` changes any result.
    """
    if cloud and scenario.updates:
        raise PlacebitsError("A live cloud cannot be made to publish. Delete 'updates' or --cloud.")
    if not out:
        return _run(scenario, cloud, parallel, memoise)
    with sole_writer(claim_folder(Path(out), KIND)) as folder:
        run = _run(scenario, cloud, parallel, memoise)
        with replacing(folder, OUTPUTS) as draft:
            run.save(draft)
            write_report(run, draft / REPORT)
    return run


def _run(scenario: Scenario, cloud: "Endpoint | str | None", parallel: bool, memoise: bool) -> Run:
    with _noting_warnings() as notes:
        setting = Setting.open(scenario)
        worlds = _worlds(scenario, setting)
    work = partial(_run_world, scenario, setting, cloud, memoise)
    parallel = parallel and scenario.expected_queries / len(worlds) > WORTH_A_PROCESS
    ran = in_parallel(work, worlds, "Simulating fleets") if parallel else map(work, worlds)
    summaries, tables = zip(*(result for world in ran for result in world), strict=True)
    return Run(
        scenario,
        _versions(setting),
        generated=setting.generated,
        notes=notes,
        fleets=dict(zip((fleet.name for fleet in scenario.fleets), summaries, strict=True)),
        outlines=outlines_table(setting),
        photos=photos_table(setting),
        **_joined(list(tables)),
    )


def _worlds(scenario: Scenario, setting: Setting) -> list[list[FleetInputs]]:
    """A phone's number in its world decides its draws, so separate fleets get the same ones."""
    fleets = scenario.fleets
    if scenario.world == "separate":
        return [[FleetInputs.read(fleet, 0, setting)] for fleet in fleets]
    firsts = accumulate((fleet.phones for fleet in fleets[:-1]), initial=0)
    return [[FleetInputs.read(*pair, setting) for pair in zip(fleets, firsts, strict=True)]]


def _run_world(
    scenario: Scenario,
    setting: Setting,
    cloud: "Endpoint | str | None",
    memoise: bool,
    inputs: list[FleetInputs],
) -> list[FleetResult]:
    with _connected(cloud, setting) if cloud else nullcontext() as live, collecting_seldom():
        fleets = [each.fleet for each in inputs]
        tables = _tables(World(scenario, setting, fleets, live, memoise), inputs)
    if scenario.expected_queries > WORTH_A_PROCESS:  # or it takes a sixth of the run
        give_back_memory()  # now that the world has gone too
    return [_result(scenario, setting, *pair) for pair in zip(inputs, tables, strict=True)]


def _tables(world: World, inputs: list[FleetInputs]) -> list[Tables]:
    """Run a world to its end, and tabulate each of its fleets."""
    launched = [list(launch(world, each)) for each in inputs]
    marks_s = np.linspace(0, world.scenario.duration_s, PROGRESS_STEPS + 1)[1:].tolist()
    large = repays_huge_pages((each.fleet for each in inputs), world.scenario.duration_s)
    for mark_s in with_progress(marks_s, "Simulating"):
        world.env.run(mark_s)
        if large and mark_s == marks_s[0]:  # by when the phones have taken up their memory
            use_huge_pages()
    world.env.run()  # calls under way at the end finish, and their phones then go back to it
    tabulators = (Tabulator(world, each.fleet) for each in inputs)
    # Each cohort's memory is given back before the next one's rows are made.
    return [
        _joined([tabulator.tables(cohorts.pop(0)) for _ in range(len(cohorts))])
        for tabulator, cohorts in zip(tabulators, launched, strict=True)
    ]


def _result(
    scenario: Scenario, setting: Setting, inputs: FleetInputs, tables: Tables
) -> FleetResult:
    summary = summarise(scenario, setting, inputs.fleet, tables["queries"], tables["phones"])
    return summary, tables | {"paths": paths_table(scenario, setting, inputs)}


def _joined(parts: list[Tables]) -> Tables:
    return {name: pl.concat([part[name] for part in parts], rechunk=False) for name in parts[0]}


@contextmanager
def _connected(cloud: "Endpoint | str", setting: Setting) -> Iterator[Respond]:
    from placebits_edge.client import Client
    from placebits_edge.storage import Storage

    with Client(cloud, storage=Storage()) as client:
        if client.call(pb.GetCatalogRequest()).name != setting.indexes[0].catalog.name:
            raise PlacebitsError(
                f"{client.endpoint.address} does not serve the index {setting.indexes[0].folder}. "
                "Serve that one, or name the server's in the scenario."
            )
        yield client.call


@contextmanager
def _noting_warnings() -> Iterator[list[str]]:
    log, notes = logging.getLogger("placebits"), list[str]()

    def note(record: logging.LogRecord) -> bool:
        """Fleets that share their traces would say the same of them."""
        if new := record.getMessage() not in notes:
            notes.append(record.getMessage())
        return new

    log.addFilter(note)
    try:
        yield notes
    finally:
        log.removeFilter(note)


def _versions(setting: Setting) -> dict[str, str]:
    libraries = {name: version(name) for name in LIBRARIES}
    return {"python": platform.python_version(), **libraries, "index": setting.indexes[0].version}
