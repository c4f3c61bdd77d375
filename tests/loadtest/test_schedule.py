import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from placebits_sim.loadtest.capacity import next_rate
from placebits_sim.loadtest.latencies import Latencies
from placebits_sim.loadtest.results import Trial
from placebits_sim.loadtest.schedule import Rates, Step, calls_of


def times_of(schedule):
    return np.array([due_s for due_s, _ in calls_of(schedule, pool=7)])


@given(st.integers(1, 3000), st.integers(1, 4))
def test_a_steady_rate_is_evenly_spaced(rate, seconds):
    times_s = times_of(Rates.between(rate, rate, seconds))
    np.testing.assert_allclose(times_s, np.arange(rate * seconds) / rate)


@pytest.mark.parametrize(("first", "last"), [(100, 900), (900, 100)])
def test_a_ramp_has_sent_the_integral_of_its_rate(first, last):
    times_s = times_of(Rates.between(first, last, 10))
    integral = first * times_s + (last - first) * times_s**2 / 20
    np.testing.assert_allclose(integral, np.arange(5000), atol=1e-6)


def test_each_step_has_its_own_rate():
    times_s = times_of(Rates.between(100, 400, 8, steps=4))
    assert np.histogram(times_s, [0, 2, 4, 6, 8])[0].tolist() == [200, 400, 600, 800]


def test_poisson_gaps_are_exponential():
    times_s = times_of(Rates((Step(20, 1000, 1000),), poisson=True))
    assert abs(len(times_s) - 20_000) < 4 * math.sqrt(20_000)
    assert stats.kstest(np.diff(times_s), stats.expon(scale=1e-3).cdf).pvalue > 0.01


@given(st.integers(1, 300), st.integers(1, 5), st.booleans())
def test_processes_together_make_the_calls_that_one_would(batch, shares, poisson):
    schedule = Rates((Step(1, 5000, 5000),), poisson)
    alone = list(calls_of(schedule, 11, batch))
    shared = sorted(c for n in range(shares) for c in calls_of(schedule, 11, batch, n, shares))
    assert [numbers for _, numbers in shared] == [numbers for _, numbers in alone]
    np.testing.assert_allclose([due for due, _ in shared], [due for due, _ in alone])


@given(st.lists(st.tuples(st.floats(1e-4, 100), st.integers(1, 64)), min_size=1, max_size=200))
def test_percentiles_are_within_a_hundredth_of_the_sorted_values(samples):
    seconds, counts = np.array(samples).T
    latencies = Latencies()
    latencies.add(seconds, counts)
    exact_ms = np.sort(np.repeat(1000 * seconds, counts.astype(int)))
    for percent in (50, 99, 99.9, 100):
        rank = max(int(percent / 100 * len(exact_ms) + 0.5), 1)
        assert latencies.percentiles_ms(percent) == [pytest.approx(exact_ms[rank - 1], rel=0.01)]


def searched(start, capacity):
    trials, rate = [], start
    while rate:
        trials.append(Trial(rate, None, ["too slow"] if rate > capacity else []))
        rate = next_rate(trials)
    return trials


@given(st.floats(100, 10_000), st.floats(200, 1e6))
def test_a_search_ends_within_a_twentieth_of_the_capacity(start, capacity):
    trials = searched(start, capacity)
    assert capacity / 1.05 <= max(t.rate_qps for t in trials if not t.breaches) <= capacity
    assert len(trials) <= 20


def test_a_search_ends_when_nothing_passes_or_everything_does():
    assert len(searched(1000, capacity=0)) == 7
    assert searched(1000, capacity=math.inf)[-1].rate_qps == 2_000_000
