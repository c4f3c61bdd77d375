import csv

import pytest

from placebits_sim.network.modem import PROMOTION, TAIL, TRANSFER, Modem, RadioModel
from placebits_sim.network.wire import DOWN, UP
from placebits_sim.scenario.profiles import Radio


def modem_of(radio):
    joules = [0.0] * 5
    return Modem(RadioModel(Radio.model_validate(radio)), joules), joules


def send(modem, time_s, size, direction=UP, lasting_s=0.0):
    start_s = modem.wake(time_s, size, direction)
    modem.carry(start_s, start_s + lasting_s, size, direction)
    return start_s - time_s


@pytest.mark.parametrize("size", [6, 100_000])
def test_a_lone_query_costs_aros_promotion_and_tails(size):
    modem, joules = modem_of("aro-3g")
    assert send(modem, 3, size) == 2
    modem.settle(100)
    assert (joules[PROMOTION], joules[TAIL]) == pytest.approx((1.06, 7.7))
    assert sum(joules) == pytest.approx(8.76)


def test_states_are_energyboxs_for_a_real_phones_packets(shared_data):
    none = {"delay": 0}  # the packets were recorded after their promotions
    changes = {"promotion": none, "fach": {"from_idle": none, "to_active": none}}
    modem, _ = modem_of({"base": "energybox-3g", **changes})
    states = [(0.0, "IDLE")]

    def demote_until(time_s):
        if states[-1][1] == "DCH" and modem.active_until_s < time_s:
            states.append((modem.active_until_s, "FACH"))
        if states[-1][1] == "FACH" and modem.idle_from_s < time_s:
            states.append((modem.idle_from_s, "IDLE"))

    def rows(name):
        return list(csv.reader((shared_data / "rrc" / name).read_text().splitlines()))[1:]

    for time, direction, size in rows("packets.csv"):
        demote_until(time_s := float(time))
        send(modem, time_s, int(size), DOWN if direction == "down" else UP)
        if (state := "DCH" if modem.active_until_s > time_s else "FACH") != states[-1][1]:
            states.append((time_s, state))
    demote_until(1e9)
    expected = rows("expected_states.csv")
    assert [state for _, state in states] == [state for _, state in expected]
    errors_s = [abs(ours[0] - float(row[0])) for ours, row in zip(states, expected, strict=True)]
    print(f"{len(states)} states, the worst {max(errors_s):.1e} s out")
    assert max(errors_s) < 0.001


@pytest.mark.parametrize(("size", "promotion_s"), [(543, 0), (544, 1.5)])
def test_only_a_message_over_the_fach_buffer_promotes(size, promotion_s):
    modem, _ = modem_of("aro-3g")
    send(modem, 0, 100)
    assert send(modem, 10, size) == promotion_s


def test_fach_drains_at_aros_rate_and_adds_up_what_is_waiting():
    modem, _ = modem_of("aro-3g")
    send(modem, 0, 100)
    assert send(modem, 10, 300) == 0
    assert modem.drained_s == pytest.approx(10 + (0.0014 * 300**2 + 1.6 * 300 + 20) / 1000)
    assert send(modem, 10.5, 300) == 1.5


def test_sending_and_receiving_are_not_swapped():
    for direction, watts_per_mbps in [(UP, 0.43839), (DOWN, 0.05197)]:
        modem, joules = modem_of("aro-lte")
        send(modem, 0, 500_000, direction, lasting_s=2)  # 2 Mbit/s
        assert joules[TRANSFER] == pytest.approx(2 * (1.2 + 2 * watts_per_mbps))


@pytest.mark.parametrize(
    ("name", "expected_j"), [("aro-lte", 0.26 * 1.21 + 10.6), ("aro-wifi", 0.25 * (0.403 - 0.02))]
)
def test_radios_without_fach_have_one_tail(name, expected_j):
    modem, joules = modem_of(name)
    send(modem, 0, 0)
    for time_s in (0.1, 0.3, 5, 60):  # however often it is settled
        modem.settle(time_s)
    assert sum(joules) == pytest.approx(expected_j)
