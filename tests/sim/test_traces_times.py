import numpy as np
import pytest

from placebits_sim.traces.times import TimeError, seconds_of

MARCH_15_AT_13_S = 1_710_507_600


@pytest.mark.parametrize(
    "texts",
    [
        ("2024-03-15T13:00:00Z", "2024-03-15 13:01:30"),
        ("2024-03-15T18:30:00+05:30", "2024-03-15T08:01:30.000-0500"),
        ("1710507600", "1710507690,0"),
        ("1710507600000", "1.71050769e12"),
        ("1710507600000000000", "1710507690000000"),
        ("45366.5416666667", "45366.5427083333"),
        ("20240315130000", "20240315130130"),
        ("20240315130000000", "20240315130130000"),
        ("2024-03-15_13-00-00", "15.3.2024 13.01.30"),
        ("13:00:00 15.03.24", "15/3/2024 1:01:30 p.m."),
        ("2024年3月15日 13:00", "2024-03-16 00:01:30 aedt"),
        ("2024-03-15T14:00:00+01:00[Europe/Paris]", "2024-03-15 14:01:30 +0100 CET"),
        ("15/03/2024 13:00", "15/03/2024 13:01:30"),
        ("3/15/24 1:00 PM", "3/15/24 1:01:30 pm"),
        ("15.03.2024 14:00:00 CET", "15.03.2024 13:01:30,0 UTC"),
        ("2024/03/15 18:30:00+05:30", "2024:03:15 13:01:30"),
        ("15 Mar 2024 13:00", "Fri Mar 15 2024 14:01:30 GMT+0100 (Central European Time)"),
    ],
)
def test_spellings_of_the_same_two_moments(texts):
    assert (seconds_of(texts) - MARCH_15_AT_13_S).tolist() == [0, 90]


def test_one_clear_date_settles_the_rest():
    assert np.diff(seconds_of(["12/03/2024", "13/03/2024"])) == 86_400
    assert np.diff(seconds_of(["03/12/2024", "03/13/2024"])) == 86_400


@pytest.mark.parametrize(
    ("texts", "doubtful"),
    [
        (["24/03/15 13:00", "24/03/15 13:02"], True),
        (["24-03-15 13:00", "24-03-15 13:02"], True),
        (["240315 13:00", "240315 13:02"], True),
        (["15/03/24 23:59", "16/03/24 00:01"], True),
        (["03-15-24 23:59", "03-16-24 00:01"], False),
        (["15/03/98 23:59", "16/03/98 00:01"], False),
        (["15/03/2024 23:59", "16/03/2024 00:01"], False),
    ],
)
def test_a_short_year_is_read_if_its_place_changes_no_interval(texts, doubtful, caplog):
    assert np.diff(seconds_of(texts)) == 120
    assert ("day or the year first" in caplog.text) == doubtful


def test_counts_and_clock_times_are_from_the_start():
    np.testing.assert_equal(seconds_of(["0", "", "2.5"]), [0, np.nan, 2.5])
    assert seconds_of(["45366", "45367"]).tolist() == [45366, 45367]
    assert seconds_of(["0.5", "0.500115741"]).tolist() == [43_200, 43_210]
    assert np.diff(seconds_of(["20240315101010000", "20240315101011500"])) == 1.5
    assert np.diff(seconds_of(["2024-03-15 10.10", "202403151012"])) == 120
    assert seconds_of(["23:59:59.5", "0:00:01"]).tolist() == [86_399.5, 86_401]


@pytest.mark.parametrize(
    ("texts", "row", "message"),
    [
        (["", "01/02/2024 10:00"], 1, "day or its month first"),
        (["13/02/2024", "02/13/2024"], 1, "cannot have its day first"),
        (["2024-03-15 10:00", "2024-02-30 10:00"], 1, "not a date"),
        (["2024-03-15 10:00 IST"], 0, "zone that is unknown or not unique"),
        (["2024-03-15 10:00", "12"], 1, "not a date"),
        (["1.71051E+12", "1.71051E+12"], 0, "rounded by a spreadsheet"),
        (["05:12.3", "05:13.3"], 0, "lost its hour"),
        (["00:00", "00:10"], 0, "minutes or of seconds"),
        (["24-03-15 23:59", "24-03-16 00:01"], 1, "day or its year first"),
        (["24/03/15 23:59", "24/03/16 00:01"], 1, "day or its year first"),
        (["120324 23:59", "130324 00:01"], 1, "day or its year first"),
        (["12", "2024-03-15 10:00"], 1, "not a number"),
    ],
)
def test_doubtful_times_are_refused(texts, row, message):
    with pytest.raises(TimeError, match=message) as refusal:
        seconds_of(texts)
    assert refusal.value.row == row
