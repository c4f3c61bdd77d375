"""Running a sweep on all cores or a cluster. Each run is stored as it ends, so it can resume."""

from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from placebits_core.execution.parallel import in_parallel, on_cluster
from placebits_core.files import claim_folder, sole_writer
from placebits_core.stamps import files_stamp, key_of
from placebits_sim.outputs import REPORT, SUMMARY, read_summary, replacing, write_json
from placebits_sim.report.sweep import write_report
from placebits_sim.scenario import Scenario
from placebits_sim.scenario_shelf import find_scenario
from placebits_sim.simulation.cohorts import FleetInputs
from placebits_sim.simulation.results import FORMAT as RUN_FORMAT
from placebits_sim.simulation.setting import Setting
from placebits_sim.simulation.simulate import LIBRARIES, simulate
from placebits_sim.sweep.plan import Axes, Variant, plan
from placebits_sim.sweep.results import FORMAT, KIND, OUTPUTS, Sweep, table_of


class Task(NamedTuple):
    values: dict[str, str]
    scenario: Scenario
    file: Path  # for its summary
    albums: set[Path]  # the folders of its photos, which a cluster's worker is checked for


def run_sweep(
    scenario: Path | str,
    axes: Axes,
    out: Path | str,
    replications: int = 5,
    overrides: Sequence[str] = (),
    scheduler: str | None = None,
) -> Sweep:
    """Simulate every combination of the values in `axes`, and write tables and a report."""
    variants = plan(find_scenario(scenario), axes, replications, overrides)
    with on_cluster(scheduler, out), sole_writer(claim_folder(Path(out), KIND)) as folder:
        return _sweep(variants, axes, replications, folder)


def _sweep(variants: list[Variant], axes: Axes, replications: int, folder: Path) -> Sweep:
    if (folder / SUMMARY).is_file():
        read_summary(folder / SUMMARY, FORMAT)  # a later release's results are not ours to replace
    tasks = _tasks(variants, replications, folder)
    undone = [task for task in tasks if not task.file.exists()]
    distinct = list({task.file: task for task in undone}.values())
    distinct.sort(key=lambda task: -task.scenario.expected_queries)  # so that cores end together
    list(in_parallel(_run, distinct, "Sweeping"))

    runs = [(t.values, t.scenario.seed, read_summary(t.file, RUN_FORMAT)) for t in tasks]
    sweep = Sweep(
        variants[0].scenario,
        {key: list(map(str, values)) for key, values in axes.items()},
        replications,
        generated=any(summary["generated_photos"] for _, _, summary in runs),
        notes=list(dict.fromkeys(note for _, _, summary in runs for note in summary["notes"])),
        reused=len(tasks) - len(undone),
        runs=table_of(runs),
    )
    with replacing(folder, OUTPUTS) as draft:
        sweep.save(draft)
        write_report(sweep, draft / REPORT)
    return sweep


def _tasks(variants: list[Variant], replications: int, folder: Path) -> list[Task]:
    """A run's file is named by all that decides its result, so a changed input is run again."""
    inputs, tasks = _Inputs(), []
    versions = [version(library) for library in LIBRARIES]
    for variant in variants:
        state, albums = inputs.state(variant.scenario), inputs.albums(variant.scenario)
        for scenario in map(variant.replicated, range(replications)):
            name = key_of(scenario.model_dump_json(exclude={"title", "question"}), state, versions)
            tasks.append(Task(variant.values, scenario, folder / "runs" / f"{name}.json", albums))
    return tasks


class _Inputs:
    """Opens what the variants read, so that a fault in the last is found before the first runs."""

    def __init__(self) -> None:
        self._cities: dict[str, tuple[Setting, str]] = {}

    def state(self, scenario: Scenario) -> str:
        """Changes if the index, a photo or a trace does."""
        setting, city_state = self._city(scenario)
        files = []
        for fleet in scenario.fleets:
            FleetInputs.read(fleet, 0, setting)
            replay = fleet.link.replay
            files += fleet.traces + (replay.downlink + replay.uplink if replay else [])
        return key_of(city_state, files_stamp(files))

    def albums(self, scenario: Scenario) -> set[Path]:
        setting, _ = self._city(scenario)
        return {photo.path.parent for photo in setting.photos}

    def _city(self, scenario: Scenario) -> tuple[Setting, str]:
        codecs = {fleet.codec for fleet in scenario.fleets}
        key = repr((scenario.index, scenario.photos, scenario.city, scenario.updates, codecs))
        if key not in self._cities:
            setting = Setting.open(scenario)
            contents = [index.version for index in setting.indexes], setting.photos
            stamp = files_stamp(photo.path for photo in setting.photos)
            self._cities[key] = setting, key_of(contents, stamp)
        return self._cities[key]


def _run(task: Task) -> None:
    write_json(simulate(task.scenario).summary(), task.file)
