"""A load test from start to end."""

import math
import time
from dataclasses import replace
from pathlib import Path

import yaml
from loky import cpu_count

from placebits_core.errors import PlacebitsError
from placebits_core.execution.progress import with_progress
from placebits_core.files import claim_folder, write_atomically
from placebits_core.inputs.collection import read_queries
from placebits_core.rpc.endpoint import Endpoint
from placebits_edge.client import Client
from placebits_edge.settings import PhoneSettings
from placebits_sim.generated import any_generated
from placebits_sim.loadtest.capacity import next_rate
from placebits_sim.loadtest.crew import Crew
from placebits_sim.loadtest.live import live_figures
from placebits_sim.loadtest.messages import Mode, Setup
from placebits_sim.loadtest.options import DEFAULT_DOWNLOADS, LoadOptions
from placebits_sim.loadtest.profile import measure_profile
from placebits_sim.loadtest.results import LoadTest, Trial
from placebits_sim.loadtest.schedule import Schedule
from placebits_sim.loadtest.thresholds import breaches_of
from placebits_sim.loadtest.workload import Workload, shots_of
from placebits_sim.outputs import REPORT, write_json
from placebits_sim.report.loadtest import write_report

# What one process is given by default: about half of what it can send.
CALLS_A_PROCESS, QUERIES_A_PROCESS = 10_000, 150_000
REST_S = 0.5  # after a trial that failed, for the cloud to clear its queues


def run_load_test(
    cloud: Endpoint | str, photos: Path | str, options: LoadOptions, out: Path | None = None
) -> LoadTest:
    """Test a cloud with a manifest's queries. `out` gets results.json, report.html and the
    cloud's profile, cloud.yaml. Ctrl-C during the load ends it and returns what there is."""
    endpoint = Endpoint(cloud) if isinstance(cloud, str) else cloud
    queries = read_queries(Path(photos))
    replay = None
    if options.replay:  # the simulator takes a third of a second to import
        from placebits_sim.loadtest.replay import read_replay

        replay = read_replay(queries, options)
    if out:
        claim_folder(out, "load test")
    if options.downloads is None:
        options = replace(options, downloads=replay.downloads if replay else DEFAULT_DOWNLOADS)
    with Client(endpoint, replay.phone if replay else PhoneSettings(options.codec)) as client:
        workload = Workload(client)
        if replay:
            for shot in with_progress(replay.shots, "Encoding queries"):
                workload.add(shot)
        else:
            sample = options.max_photos, options.gps_noise_m, options.seed
            workload.add_rounds(shots_of(queries, *sample))
        schedule = replay.schedule if replay else options.rates()
        test = _run(endpoint, workload, schedule, options, profiled=bool(out))
    if out:
        _save(test, out)
    return test


def _run(
    endpoint: Endpoint, workload: Workload, schedule: Schedule, options: LoadOptions, profiled: bool
) -> LoadTest:
    setup = Setup(
        endpoint,
        workload.encoded,
        Mode(options.mode),
        options.connections,
        options.streams,
        options.timeout_s,
        options.max_in_flight,
        share=0,
        shares=options.processes or _processes_for(schedule, options),
    )
    pool, profile, cautions = workload.pool(), None, []
    with live_figures() as watch, (crew := Crew(workload, options.timeout_s, watch)).started(setup):
        if profiled:
            try:
                profile = measure_profile(crew, options, endpoint.address)
            except PlacebitsError as cause:
                cautions.append(f"The cloud's profile could not be measured. {cause}")
        trials = [_trial(crew, schedule, options)]
        while options.find_max and not crew.interrupted and (rate_qps := next_rate(trials)):
            rest_s = REST_S if trials[-1].breaches else 0
            trials.append(_trial(crew, options.rates(rate_qps), options, rest_s))
    # One that was cut short proves nothing about its rate, and is shown only for want of another.
    whole = trials[:-1] if crew.interrupted else trials
    last = (whole or trials)[-1]
    best = max((t for t in whole if not t.breaches), key=lambda t: t.rate_qps, default=last)
    return LoadTest(
        endpoint.address,
        options.mode,
        pool,
        best.figures,
        best.breaches,
        cautions + _cautions(best, whole, workload),
        crew.interrupted,
        any_generated(shot.photo for shot in workload.shots),
        whole if options.find_max else [],
        profile,
    )


def _trial(crew: Crew, schedule: Schedule, options: LoadOptions, rest_s: float = 0) -> Trial:
    before_s = time.process_time()
    ledger = crew.run(schedule, options.batch, options.downloads or 0, rest_s)
    cpu_s = time.process_time() - before_s
    if not crew.interrupted:
        crew.ask_again(ledger.suspects())
    figures = ledger.figures(cpu_s)
    return Trial(schedule.steps[0].first_qps, figures, breaches_of(figures, options.thresholds))


def _processes_for(schedule: Schedule, options: LoadOptions) -> int:
    """A search cannot tell what it will need, and leaves half of the cores to a local cloud."""
    if options.find_max:
        return int(max(cpu_count() // 2, 1))
    peak_qps = max(max(step.first_qps, step.last_qps) for step in schedule.steps)
    needed = peak_qps / min(CALLS_A_PROCESS * options.batch, QUERIES_A_PROCESS)
    return int(min(math.ceil(needed), cpu_count()))


def _cautions(best: Trial, trials: list[Trial], workload: Workload) -> list[str]:
    cautions = []
    limit = min((t for t in trials if t.breaches), key=lambda t: t.rate_qps, default=best)
    if (tester := limit.figures.tester).bottleneck:
        cautions.append(
            f"At {limit.figures.offered_qps:,.0f} queries a second the tester itself was a "
            f"bottleneck, so the cloud may be faster than it seems. One call in a hundred left "
            f"{tester.lag_p99_ms or 0:,.0f} ms late, and the busiest process used "
            f"{tester.busiest_cpu_share:.0%} of a core. Use more --processes, or a machine with "
            "idle cores."
        )
    if best.figures.stale_retries or any(len(gists) > 1 for gists in workload.at_rest):
        cautions.append(
            "The cloud's answers at rest changed during the test, as they do when its index is "
            "replaced. Both the old and the new count as unchanged."
        )
    return cautions


def _save(test: LoadTest, folder: Path) -> None:
    (folder / "cloud.yaml").unlink(missing_ok=True)
    if test.cloud_profile:
        written = yaml.safe_dump(test.cloud_profile, sort_keys=False)
        write_atomically(folder / "cloud.yaml", written.encode())
    write_json(test.summary(), folder / "results.json")
    write_report(test, folder / REPORT)
