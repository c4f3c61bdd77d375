"""What each command is asked to do, the Python call that does the same, and their baseline."""

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import grpc
import polars as pl

import placebits
from benchmarks import peer_opencv, peer_simpy, servers
from benchmarks.inputs import CODECS, LARGE, Inputs
from benchmarks.simulator import HOUR_S, scenario
from benchmarks.timing import Work
from placebits_core.inputs.collection import read_queries, read_references
from placebits_core.inputs.listing import PhotoRecord
from placebits_sim.calibration import MAX_PHOTOS, REPEATS
from placebits_sim.city import CitySettings, cached_city
from placebits_sim.study.experiments import REFERENCE_ERRORS_M

SIFT, WORDS = "SIFT", "SIFT and k-means"
SMALL_FLEET, SWEPT_INTERVALS = 100, ["30 s", "60 s"]
LOAD_QPS, LOAD_S = 1000, 2


@dataclass(frozen=True)
class Job:
    arguments: Sequence[object]
    size: str
    libraries: str  # that a script for the baseline would import
    call: Work | None = None
    peer: str = ""
    bare: Work | None = None
    prepare: Work = lambda: None  # before each timing, and not counted


def jobs(inputs: Inputs, cloud: servers.Server) -> Iterator[Job]:
    yield Job(["--help"], "", "typer")
    yield Job(["scenarios"], "", "typer, pydantic.main, yaml")
    yield from _looking(inputs, cloud)
    yield from _learning(inputs)
    yield from _changing(inputs)
    yield from _scaling(inputs)
    yield from _simulating(inputs)
    yield from _measuring(inputs, cloud)


def _looking(inputs: Inputs, cloud: servers.Server) -> Iterator[Job]:
    large = inputs.generated_index(LARGE)
    for size, index in {"city": inputs.index, f"{LARGE:,} photos": large}.items():
        yield Job(["info", index], size, "typer, numpy", partial(placebits.info, index))
    for size, where, photo, libraries in (
        ("an index", inputs.index, inputs.queries[0].path, "cv2"),
        ("12 megapixels", inputs.index, inputs.camera_photo, "cv2"),
        ("a cloud", cloud.address, inputs.queries[0].path, "cv2, grpc"),
    ):
        call, bare = partial(placebits.search, where, photo), partial(peer_opencv.sift, photo)
        yield Job(["search", where, photo], size, libraries, call, SIFT, bare)


def _learning(inputs: Inputs) -> Iterator[Job]:
    for manifest in (inputs.small_manifest, inputs.manifest):
        references = read_references(manifest)
        yield Job(
            ["build", manifest, "--out", inputs.out, *(f"--codec={codec}" for codec in CODECS)],
            f"{len(references):,} photos",
            "cv2, faiss",
            partial(placebits.build, manifest, inputs.out, codecs=CODECS),
            WORDS,
            partial(peer_opencv.words, _paths(references)),
            inputs.forget,
        )
    yield Job(
        ["evaluate", inputs.index, inputs.manifest],
        f"{len(inputs.queries):,} photos",
        "cv2",
        partial(placebits.evaluate, inputs.index, inputs.manifest),
        SIFT,
        partial(peer_opencv.sift_all, _paths(inputs.queries)),
        inputs.forget,
    )
    split = inputs.manifest, inputs.out / "split.csv"
    call = partial(placebits.split, *split)
    yield Job(["split", split[0], "--out", split[1]], "city", "polars", call, prepare=inputs.forget)


def _changing(inputs: Inputs) -> Iterator[Job]:
    """Of one landmark, beside building the index again with its features already extracted."""
    index, source, landmark = inputs.out, inputs.folder / "more.csv", inputs.queries[0].landmark
    more = [(str(q.path), landmark, q.lat, q.lon) for q in inputs.queries if q.landmark == landmark]
    pl.DataFrame(more, ["path", "landmark", "lat", "lon"], orient="row").write_csv(source)

    def copy() -> None:
        inputs.clear()
        shutil.copytree(inputs.index, index)

    def rebuild() -> None:
        placebits.build(inputs.manifest, index, codecs=CODECS, seed=1)

    placebits.build(inputs.manifest, inputs.folder / "warming.index", codecs=["gps"])
    for verb, what in {"add": source, "remove": landmark}.items():
        call = partial(getattr(placebits, verb), index, what)
        yield Job([verb, index, what], "a landmark", "numpy", call, "a rebuild", rebuild, copy)


def _scaling(inputs: Inputs) -> Iterator[Job]:
    """On the large index, beside the same call on one with a tenth of the photos."""
    tenth, peer, libraries = LARGE // 10, f"the same on {LARGE // 10:,}", "numpy, polars"

    def evaluate(photos: int) -> None:
        placebits.evaluate(inputs.generated_index(photos), inputs.generated(photos), codecs="boost")

    arguments = ["evaluate", inputs.generated_index(LARGE), inputs.generated(LARGE)]
    size = f"{len(inputs.generated_queries(LARGE)):,} `boost` queries of {LARGE:,} photos"
    call, bare = partial(evaluate, LARGE), partial(evaluate, tenth)
    yield Job([*arguments, "--codec=boost"], size, libraries, call, peer, bare)

    def copy() -> None:
        inputs.clear()
        for photos in (LARGE, tenth):
            shutil.copytree(inputs.generated_index(photos), inputs.out / str(photos))

    def removal(photos: int) -> tuple[Path, str]:
        return inputs.out / str(photos), inputs.generated_queries(photos)[0].landmark

    call, bare = (partial(placebits.remove, *removal(photos)) for photos in (LARGE, tenth))
    size = f"a landmark of {LARGE:,} photos"
    yield Job(["remove", *removal(LARGE)], size, libraries, call, peer, bare, copy)


def _simulating(inputs: Inputs) -> Iterator[Job]:
    file = scenario(inputs.folder / "small.yaml", inputs.index, inputs.manifest, SMALL_FLEET)
    placebits.simulate(file)  # fills the caches
    yield Job(
        ["simulate", file, "--out", inputs.out],
        f"{SMALL_FLEET} phones",
        "simpy, polars, cv2",
        partial(placebits.simulate, file, inputs.out),
        "SimPy with no model",
        lambda: peer_simpy.Fleet(SMALL_FLEET).env.run(HOUR_S),
        inputs.clear,
    )
    varied, seeds = f"query_interval={','.join(SWEPT_INTERVALS)}", range(2)
    runs = [[f"query_interval={each}", f"seed={n}"] for each in SWEPT_INTERVALS for n in seeds]
    yield Job(
        ["sweep", file, "--vary", varied, "--replications", len(seeds), "--out", inputs.out],
        f"{len(runs)} runs",
        "simpy, polars, cv2",
        partial(placebits.sweep, file, {"query_interval": SWEPT_INTERVALS}, inputs.out, len(seeds)),
        "its runs",
        lambda: [placebits.simulate(file, overrides=overrides) for overrides in runs],
        inputs.clear,
    )
    city = cached_city(CitySettings()).manifest
    bare = partial(peer_opencv.words, _paths(read_references(city) + read_queries(city)))
    yield Job(["demo", "--out", inputs.out], "", "cv2, faiss", None, WORDS, bare, inputs.forget)


def _measuring(inputs: Inputs, cloud: servers.Server) -> Iterator[Job]:
    pool = servers.searching("unary", servers.searches_of(servers.workload(cloud, inputs.queries)))

    def call_plainly() -> None:
        with grpc.insecure_channel(cloud.address) as channel:
            search = channel.unary_unary(pool.path)
            for number in range(LOAD_QPS * LOAD_S):
                search(pool.requests[number % len(pool.requests)])

    photos, load = f"--photos={inputs.manifest}", {"rate_qps": LOAD_QPS, "duration_s": LOAD_S}
    yield Job(
        ["loadtest", cloud.address, photos, "--rate", LOAD_QPS, "--duration", LOAD_S],
        f"{LOAD_QPS * LOAD_S:,} queries",
        "cv2, grpc",
        partial(placebits.loadtest, cloud.address, inputs.manifest, **load),
        "as many plain calls",
        call_plainly,
    )
    profile, timed = inputs.out / "device.yaml", _paths(inputs.queries[:MAX_PHOTOS])
    yield Job(
        ["calibrate", "--index", inputs.index, "--photos", inputs.manifest, "--out", profile],
        f"{MAX_PHOTOS} photos",
        "cv2",
        partial(placebits.calibrate, profile, index=inputs.index, photos=inputs.manifest),
        f"{SIFT} as often",
        partial(peer_opencv.sift_all, timed * (1 + REPEATS)),
        inputs.clear,
    )
    small = inputs.small_manifest

    def build_and_evaluate() -> None:
        for seed in range(len(REFERENCE_ERRORS_M)):
            placebits.build(small, inputs.out, codecs=CODECS, seed=seed)
            placebits.evaluate(inputs.out, small)

    yield Job(
        ["study", small, "--experiment=reference-gps", "--out", inputs.out],
        f"{len(REFERENCE_ERRORS_M)} small indexes",
        "cv2, polars",
        partial(placebits.study, small, inputs.out, ["reference-gps"]),
        "as many builds and evaluations",
        build_and_evaluate,
        inputs.forget,
    )


def _paths(photos: Sequence[PhotoRecord]) -> list[Path]:
    return [photo.path for photo in photos]
