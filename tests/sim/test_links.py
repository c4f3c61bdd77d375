import math
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from simpy import Environment

from placebits_core.errors import PlacebitsError
from placebits_sim.network.line import Line
from placebits_sim.network.replay import Capacity
from placebits_sim.network.shared_link import SharedLink
from placebits_sim.network.wire import DOWN, UP, message_bytes, packet_bytes
from placebits_sim.scenario.profiles import Link


def shared_ends(transfers, capacity, top_rate=math.inf):
    """Each transfer is a start, a size and a deadline."""
    env, ends = Environment(), {}
    link = SharedLink(env, capacity, top_rate)

    def phone(number, start_s, size, deadline_s):
        yield env.timeout(start_s / 2)
        link.book(number, start_s, size)
        yield env.timeout(start_s - env.now)
        ends[number] = link.ended_s(number, env.now) or (yield from link.wait(number, deadline_s))

    for number, transfer in enumerate(transfers):
        env.process(phone(number, *transfer))
    env.run()
    return np.array([ends[number] for number in range(len(transfers))])


def brute_force_ends(transfers, capacity, top_rate):
    starts_s, left, deadlines_s = np.array(transfers, float).T
    ends_s, now_s = np.full(len(left), np.inf), 0.0
    while (open_ := (left > 1e-7) & (deadlines_s > now_s)).any():
        active = open_ & (starts_s <= now_s)
        rate = min(top_rate, capacity / max(active.sum(), 1))
        changes_s = [*starts_s[open_ & ~active], *deadlines_s[active], *now_s + left[active] / rate]
        left[active] -= rate * (min(changes_s) - now_s)
        now_s = min(changes_s)
        ends_s[active & (left <= 1e-7)] = now_s
    return ends_s


@given(
    st.lists(st.tuples(st.integers(0, 20), st.integers(1, 900), st.integers(1, 40)), min_size=1),
    st.sampled_from([30, 100, 1000]),
)
def test_sharing_equals_a_brute_force(drawn, top_rate):
    transfers = [(start, size, start + patience + 1 / math.pi) for start, size, patience in drawn]
    expected = brute_force_ends(transfers, 100, top_rate)
    assert shared_ends(transfers, 100, top_rate) == pytest.approx(expected)


@pytest.mark.parametrize("sizes", ["exponential", "constant"])
def test_mean_time_is_processor_sharings_whatever_the_sizes(sizes):
    rng, count, load = np.random.default_rng(1), 20_000, 0.6
    starts_s = rng.exponential(1 / load, count).cumsum()
    work = rng.exponential(1000, count) if sizes == "exponential" else np.full(count, 1000)
    times_s = shared_ends(list(zip(starts_s, work, starts_s + 1e4, strict=True)), 1000) - starts_s
    print(f"{times_s.mean():.3f} s against {1 / (1 - load):.3f}")
    assert times_s.mean() == pytest.approx(1 / (1 - load), rel=0.06)


def line_of(breaks=(), **keys):
    rates = {"uplink": "1000 B/s", "downlink": "1 MB/s", "round_trip": "100 ms"}
    link = Link.model_validate({"base": "3g", **rates, **keys})
    return Line(link, Random(0), np.array(breaks, float).reshape(-1, 3))


def test_a_short_transfer_is_not_rounded_to_a_time_step():
    assert line_of().end_s(5, 7, DOWN) == pytest.approx(5.000007, abs=1e-12)


def test_slow_start_doubles_each_round_trip_and_begins_again_after_a_pause():
    # Windows of 15, 30 and 60 kB take a round trip each. The last 45 kB go at the line's rate.
    line = line_of()
    assert line.end_s(0, 150_000, DOWN) == pytest.approx(0.345)
    assert line.end_s(0.45, 150_000, DOWN) == pytest.approx(0.6)
    assert line.end_s(60, 150_000, DOWN) == pytest.approx(60.345)


def test_breaks_pause_a_transfer_and_change_the_cell():
    line = line_of([(0, 0, 7), (1, 3, 8), (2, 4, 8), (10, 11, 9)])
    assert (line.end_s(0.5, 1000, UP), line.cell) == (4.5, 7)
    assert (line.end_s(5, 1000, UP), line.cell) == (6, 8)
    assert (line.end_s(20, 1000, UP), line.cell) == (21, 9)


def test_loss_costs_timeouts_and_holds_long_transfers_to_the_mathis_rate():
    line = line_of(loss="10%")
    delays_s = [line.end_s(0, 1000, UP) - 1 for _ in range(20_000)]
    assert np.mean(delays_s) == pytest.approx(0.3 * 0.1 / (1 - 2 * 0.1), rel=0.08)
    rate = 1e8 / line.end_s(0, 10**8, DOWN)
    assert rate == pytest.approx(1448 / 0.1 * math.sqrt(1.5 / 0.1), rel=0.01)


def test_a_mahimahi_trace_passes_a_packet_at_each_time_and_loops(tmp_path):
    (path := tmp_path / "drive.down").write_text("10\n10\n500\n1000\n")
    link = Capacity.read(path)
    ends_s = [
        link.end_s(*transfer) for transfer in [(0, 3000), (0.1, 1500), (0.6, 6000), (0, 6000)]
    ]
    assert ends_s == pytest.approx([0.01, 0.5, 1.5, 1.0])
    path.write_text("10\nsoon\n")
    with pytest.raises(PlacebitsError, match="line 2"):
        Capacity.read(path)


def test_a_norway_log_is_replayed_there_and_back(tmp_path):
    rows = [(0, 50, 1000), (1, 1000, 1000), (11, 100, 10_000), (12, 4000, 1000)]
    text = "".join(f"{1289406399 + s} {s}000 59.8 10.8 {size} {ms}\n" for s, size, ms in rows)
    (path := tmp_path / "tram.log").write_text(text)
    link = Capacity.read(path)
    assert [link.end_s(0.5, 550), link.end_s(11, 6000)] == pytest.approx([6, 12.5])


@pytest.mark.parametrize(
    ("tls", "stream", "counted"),
    [(0, 0, (77, 264)), (1, 0, (99, 286)), (0, 1, (60, 240)), (1, 1, (82, 262))],
)
def test_framing_is_what_a_relay_counted(tls, stream, counted):
    assert (message_bytes(20, UP, tls, stream), message_bytes(200, DOWN, tls, stream)) == counted


def test_each_packet_has_headers_and_every_second_is_acknowledged():
    assert packet_bytes(3000) == (3000 + 3 * 52, 2 * 52)
