"""Service times from a made-up cloud, 100 ms away, whose lone calls are unlucky with jitter."""

from types import SimpleNamespace

import pytest

from placebits_core.errors import PlacebitsError
from placebits_sim.loadtest.options import LoadOptions
from placebits_sim.loadtest.profile import measure_profile


def profile_of(search_s, jitter_s):
    def run(schedule, batch, downloads):
        calls, flawless = len(schedule.numbers), SimpleNamespace(errors=0)
        work_s = calls * search_s + downloads * 0.001
        assert calls * search_s < 0.5, "the cloud would refuse so many searches"
        slowest_s = 0.1 + work_s + jitter_s * (calls + downloads == 1)
        return SimpleNamespace(slowest_s=slowest_s, queries=flawless, downloads=flawless)

    workload = SimpleNamespace(pool=lambda: SimpleNamespace(codec="any"), cloud_stages=tuple)
    crew = SimpleNamespace(run=run, workload=workload, interrupted=False)
    return measure_profile(crew, LoadOptions(1, 1), "afar")


@pytest.mark.parametrize("search_ms", [0.1, 2, 100])
def test_the_work_is_told_from_the_jitter(search_ms):
    profile = profile_of(search_ms / 1000, jitter_s=0.002)
    assert float(profile["search"].removesuffix(" ms")) == pytest.approx(search_ms, rel=0.06)
    assert float(profile["download"].removesuffix(" ms")) == pytest.approx(1, rel=0.06)


def test_work_that_jitter_hides_gives_no_figure():
    with pytest.raises(PlacebitsError, match="jitter"):
        profile_of(1e-5, jitter_s=0.02)
