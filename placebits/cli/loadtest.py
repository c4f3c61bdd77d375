"""placebits loadtest"""

import signal
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Exit, Option

from placebits.cli.connection import Ca, Cert, Insecure, Key, TokenFile, endpoint_of
from placebits.cli.output import AsJson, note, print_json, print_table

if TYPE_CHECKING:
    from placebits_sim.loadtest.results import LoadTest

BREACHED, INTERRUPTED = 1, 130


def _option(metavar: str, help: str, *names: str) -> Any:
    return Option(*names, metavar=metavar, help=help)


def loadtest(
    cloud: Annotated[str, Argument(metavar="HOST:PORT", help="The cloud service.")],
    photos: Annotated[Path, _option("MANIFEST", "Its rows marked `query` are sent.")],
    rate: Annotated[float | None, _option("N", "Queries a second, not calls.")] = None,
    duration: Annotated[float | None, _option("SECONDS", "Of the test, or of a trial.")] = None,
    mode: Annotated[
        Literal["unary", "stream", "batch"], Option(case_sensitive=False, help="How queries go.")
    ] = "unary",
    poisson: Annotated[bool, Option("--poisson", help="Random gaps, not even ones.")] = False,
    ramp_to: Annotated[float | None, _option("N", "Move evenly from --rate to this.")] = None,
    steps: Annotated[int | None, _option("N", "Make the ramp a staircase.")] = None,
    replay: Annotated[Path | None, _option("DIR", "Send a simulation's queries.")] = None,
    fleet: Annotated[str, _option("NAME", "The fleet to replay.")] = "",
    speed: Annotated[float, _option("TIMES", "How much faster to replay it.")] = 1,
    at_most: Annotated[
        list[str] | None, _option("KEY=N", "Exit 1 over this, as in latency_p99_ms=50.", "--max")
    ] = None,
    at_least: Annotated[
        list[str] | None, _option("KEY=N", "Exit 1 under this, as in top1=0.8.", "--min")
    ] = None,
    find_max: Annotated[
        bool, Option("--find-max", help="Seek the highest rate that meets --max and --min.")
    ] = False,
    codec: Annotated[str, _option("NAME", "By default, the index's first.")] = "",
    batch_size: Annotated[int, _option("N", "Queries in a call, in batch mode.")] = 64,
    downloads: Annotated[
        float | None, _option("SHARE", "Codebook downloads for each query. By default, 0.01.")
    ] = None,
    timeout: Annotated[float, _option("SECONDS", "For each call.")] = 5,
    max_photos: Annotated[int, _option("N", "Use a sample of this many.")] = 256,
    gps_noise: Annotated[float, _option("METRES", "Gaussian error on each axis.")] = 30,
    processes: Annotated[int | None, _option("N", "By default, what the rate needs.")] = None,
    connections: Annotated[int, _option("N", "Give each of the cloud's workers several.")] = 16,
    streams: Annotated[int, _option("N", "The most that are busy at once, in stream mode.")] = 512,
    max_in_flight: Annotated[int, _option("N", "Past this many calls, queries fail.")] = 20_000,
    out: Annotated[
        Path | None, _option("DIR", "Write results.json, report.html and cloud.yaml here.")
    ] = None,
    cloud_workers: Annotated[int, _option("N", "The cloud's workers, for cloud.yaml.")] = 1,
    seed: Annotated[int, _option("N", "For the photos, fixes and gaps.")] = 0,
    ca: Ca = None,
    cert: Cert = None,
    key: Key = None,
    token_file: TokenFile = None,
    insecure: Insecure = False,
    as_json: AsJson = False,
) -> None:
    """Send a cloud real queries on a schedule, and check how fast and how well it answers.

    Example: placebits loadtest 127.0.0.1:50051 --photos photos.csv --rate 2000 --duration 30
    """
    from placebits_sim.loadtest.messages import Mode
    from placebits_sim.loadtest.options import LoadOptions
    from placebits_sim.loadtest.thresholds import Threshold

    thresholds = [Threshold.parse(text, at_most=True) for text in at_most or ()]
    thresholds += [Threshold.parse(text, at_most=False) for text in at_least or ()]
    options = LoadOptions(
        rate_qps=rate,
        duration_s=duration,
        mode=Mode(mode),
        poisson=poisson,
        ramp_to_qps=ramp_to,
        steps=steps,
        replay=replay,
        fleet=fleet,
        speed=speed,
        find_max=find_max,
        thresholds=tuple(thresholds),
        codec=codec,
        batch_size=batch_size,
        downloads=downloads,
        timeout_s=timeout,
        max_photos=max_photos,
        gps_noise_m=gps_noise,
        processes=processes,
        connections=connections,
        streams=streams,
        max_in_flight=max_in_flight,
        cloud_workers=cloud_workers,
        seed=seed,
    )
    endpoint = endpoint_of(cloud, ca, cert, key, token_file, insecure)

    from placebits_sim.loadtest.run import run_load_test  # slow, so mistakes are refused first

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    test = run_load_test(endpoint, photos, options, out)
    if as_json:
        print_json(test.summary())
    else:
        _print(test, out)
    for caution in test.cautions:
        note(caution)
    raise Exit(INTERRUPTED if test.interrupted else BREACHED if test.breaches else 0)


def _print(test: "LoadTest", out: Path | None) -> None:
    from placebits_sim.outputs import REPORT
    from placebits_sim.report.loadtest import findings, tables
    from placebits_sim.report.measures import GENERATED

    for table in tables(test):
        print_table(table.header, table.rows, table.text)
    print(*findings(test), sep="\n")
    if test.generated:
        print(GENERATED)
    if out:
        print(f"Report: {out / REPORT}")
