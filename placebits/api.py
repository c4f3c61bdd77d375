"""What the commands do, for Python. Each function's keywords are the fields of the class named."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from placebits.local import LocalClient
from placebits.searching import search
from placebits_cloud.building.build import Built, build_index
from placebits_cloud.building.changes import Change, add_photos, remove_photos
from placebits_cloud.building.options import BuildOptions
from placebits_cloud.index.index import Index
from placebits_cloud.index.info import IndexInfo, info_of
from placebits_core.errors import PlacebitsError
from placebits_core.execution.parallel import on_cluster
from placebits_core.geography import Fix
from placebits_core.rpc.endpoint import Endpoint
from placebits_edge.client import AsyncClient, Client
from placebits_edge.settings import PhoneSettings
from placebits_sim.calibration import calibrate_device as calibrate
from placebits_sim.evaluation.asking import EvaluationOptions
from placebits_sim.evaluation.evaluate import Evaluation, evaluate_index
from placebits_sim.loadtest.options import LoadOptions
from placebits_sim.loadtest.results import LoadTest
from placebits_sim.loadtest.run import run_load_test
from placebits_sim.scenario import load_scenario
from placebits_sim.scenario_shelf import find_scenario
from placebits_sim.simulation import simulate as simulation
from placebits_sim.simulation.results import Run
from placebits_sim.splitting import split_collection as split
from placebits_sim.study.study import run_study as study
from placebits_sim.sweep.running import run_sweep as sweep

__all__ = [
    "AsyncClient",
    "Client",
    "Endpoint",
    "Fix",
    "LocalClient",
    "PhoneSettings",
    "PlacebitsError",
    "Run",
    "add",
    "build",
    "calibrate",
    "evaluate",
    "info",
    "loadtest",
    "remove",
    "search",
    "simulate",
    "split",
    "study",
    "sweep",
]

File = Path | str


def build(source: File, out: File, scheduler: str | None = None, **options: Any) -> Built:
    """Learn an index from a folder or a manifest. See `BuildOptions`."""
    with on_cluster(scheduler, out):
        return build_index(Path(source), Path(out), BuildOptions(**_codecs_listed(options)))


def add(index: File, source: File) -> Change:
    return add_photos(Path(index), Path(source))


def remove(index: File, *photos_or_landmarks: str) -> Change:
    return remove_photos(Path(index), photos_or_landmarks)


def info(index: File) -> IndexInfo:
    return info_of(Index.open(index))


def evaluate(index: File, manifest: File, out: File | None = None, **options: Any) -> Evaluation:
    """Measure an index on a manifest's queries. See `EvaluationOptions`."""
    chosen = EvaluationOptions(**_codecs_listed(options))
    return evaluate_index(Index.open(index), Path(manifest), chosen, Path(out) if out else None)


def simulate(
    scenario: File,
    out: File | None = None,
    overrides: Iterable[str] = (),
    cloud: Endpoint | str | None = None,
) -> Run:
    """Run a scenario file, or a shipped one by name. An override is as `--set` takes it."""
    return simulation.simulate(load_scenario(find_scenario(scenario), overrides), out, cloud)


def loadtest(
    cloud: Endpoint | str, photos: File, out: File | None = None, **options: Any
) -> LoadTest:
    """Put a cloud under load. See `LoadOptions`."""
    return run_load_test(cloud, photos, LoadOptions(**options), Path(out) if out else None)


def _codecs_listed(options: dict[str, Any]) -> dict[str, Any]:
    codecs = options.get("codecs", ())
    return options | {"codecs": [codecs] if isinstance(codecs, str) else codecs}
