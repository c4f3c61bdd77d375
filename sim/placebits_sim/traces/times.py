"""Times as files spell them, turned into seconds since 1970. One with no zone is in UTC."""

import logging
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache

import numpy as np

from placebits_core.arrays import Floats
from placebits_core.inputs.tables import NO_VALUE
from placebits_sim.traces.trace import Recording, TextPoint, TraceError, number

DAY_S = 86_400
EARLIEST_DATE_S = 1e8  # 1973; a smaller time is a count from the start
LATEST_DATE_S = 2.6e11  # just past the year 9999
SPREADSHEET_DAYS_IN_1970 = 25_569
SPREADSHEET_DAYS_IN_2100 = 73_051
ZONE_HOURS = {"WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9}
ZONE_HOURS |= {"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
ZONE_HOURS |= {"MSK": 3, "HKT": 8, "SGT": 8, "KST": 9}
ZONE_HOURS |= {"AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13}
DAY_AND_MONTH = re.compile(r"(?<![\d:/.-])(\d\d?)([/.-])(\d\d?)\2\d{2,4}(?![\d:])")
# 24/03/15, 24-03-15 or 240315: a date that is possible with its year at either end.
SHORT_DATE = re.compile(r"\d\d([/-])(0?\d|1[0-2])\1(?P<last>[0-2]\d|3[01])(?![\d:])|\d{6}(?=[ T])")
MINUTES_AND_SECONDS = re.compile(r"(?<=\d):([0-5]\d)(?::([0-5]\d|60)([.,]\d+)?)?")
COUNT = re.compile(r"[+-]?(\d{1,20}([.,]\d*)?|[.,]\d+)([eE][+-]?\d\d?)?")
COMPACT_DATE = re.compile(r"(19|20)\d{10}(\d\d|\d{5})?")
ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:")  # fromisoformat misreads what is nearly so
# Spellings that dateutil refuses or misreads, with ones that it takes.
RESPELLINGS = {
    re.compile(r"^(\d{4})[:年](\d\d?)[:月](\d\d?)日?"): r"\1-\2-\3 ",  # EXIF; Chinese and Japanese
    re.compile(r"^(\d{8})(\d{6})(\d{3})$"): r"\1T\2.\3",
    re.compile(r"^([^:]*\d)[ _T](\d\d?)[.-](\d\d)[.-](\d\d)$"): r"\1 \2:\3:\4",
    re.compile(r"^([^:]*\d)[ T](\d\d?)\.(\d\d)$"): r"\1 \2:\3",
    re.compile(r"([AP])\. ?M\."): r"\1M",
    re.compile(r"([+-]\d\d:?\d\d) ?(\[.*\]|[A-Z]+)$"): r"\1",  # Java and Go add the zone's name
    re.compile(r"(GMT|UTC)(?=[+-])|\(.*\)"): "",  # dateutil takes GMT+2 to be west
}
# What is wrong with a column whose first time is spelt so.
DOUBTFUL = {
    re.compile(r"\d([.,]\d{1,5})?E\+(09|1\d)"): "was rounded by a spreadsheet",
    re.compile(r"\d\d:\d\d[.,]\d"): "has lost its hour in a spreadsheet",
    re.compile(r"0?0:00"): "could start a count of minutes or of seconds",
}
LONGEST_TIME = 100  # characters

log = logging.getLogger("placebits")


class TimeError(TraceError):
    """A time that cannot be read, or not with certainty."""

    def __init__(self, row: int, text: str, problem: str) -> None:
        super().__init__(f"the time {text!r:.60} {problem}. Write it like 2024-01-31 13:05:00Z.")
        self.row = row


def seconds_of(texts: Sequence[str], unit_s: float | None = None) -> Floats:
    """A column of times, with NaN for blanks. The whole column settles how each is to be read."""
    rows = [row for row, text in enumerate(texts) if text.lower() not in NO_VALUE]
    seconds = np.full(len(texts), np.nan)
    if rows:
        given = {row: texts[row] for row in rows}
        first = texts[rows[0]]
        for spelling, problem in DOUBTFUL.items():
            if spelling.fullmatch(first):
                raise TimeError(rows[0], first, problem)
        is_count = COUNT.fullmatch(first) and not COMPACT_DATE.fullmatch(first)
        seconds[rows] = _from_counts(given, unit_s) if is_count else _from_dates(given)
    return seconds


def recording_of(name: str, points: Sequence[TextPoint]) -> Recording:
    """The recording of points whose times and positions are still as the file spells them."""
    lat, lon = (np.array([number(point[axis]) for point in points]) for axis in (1, 2))
    return Recording(name, seconds_of([point[0] for point in points]), lat, lon)


def _from_counts(texts: dict[int, str], unit_s: float | None) -> Floats:
    """With no stated unit: seconds; milli-, micro- or nanoseconds since 1970; or days."""
    for row, text in texts.items():
        if not COUNT.fullmatch(text):
            raise TimeError(row, text, "is not a number, as the first is")
    counts: Floats = np.array([float(text.replace(",", ".")) for text in texts.values()])
    if unit_s:
        return counts * unit_s
    steps = np.diff(np.unique(counts))
    if len(steps) and np.median(steps) < 0.009:  # as seconds, over 100 fixes in each
        if counts.min() > SPREADSHEET_DAYS_IN_1970 and counts.max() < SPREADSHEET_DAYS_IN_2100:
            return np.round((counts - SPREADSHEET_DAYS_IN_1970) * DAY_S, 3)
        if counts.max() < 1:  # a spreadsheet's time of day
            return np.round(counts * DAY_S, 3)
    counts /= 1000.0 ** np.searchsorted([1e11, 1e14, 1e17], counts)
    return counts


def _from_dates(texts: dict[int, str]) -> Floats:
    if ISO_DATE.match(next(iter(texts.values()))):  # nearly every file, and much quicker
        with suppress(ValueError):
            return np.array([_epoch_s(datetime.fromisoformat(text)) for text in texts.values()])
    day_first = _day_comes_first(texts)
    _check_short_dates(texts)
    seconds = np.empty(len(texts))
    for n, (row, text) in enumerate(texts.items()):
        try:
            seconds[n] = _spelt_out_s(text, day_first)
        except KeyError as error:
            raise TimeError(row, text, "names a zone that is unknown or not unique") from error
        except (ValueError, ArithmeticError) as error:
            raise TimeError(row, text, "is not a date and time that can be read") from error
    only_clock_times = np.abs(seconds).max() < 2 * DAY_S
    return np.unwrap(seconds, period=DAY_S) if only_clock_times else seconds


def _epoch_s(moment: datetime) -> float:
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def _day_comes_first(texts: dict[int, str]) -> bool:
    dates = {row: date for row, text in texts.items() if (date := DAY_AND_MONTH.search(text))}
    day_first = [row for row, date in dates.items() if int(date[1]) > 12 or date[2] == "."]
    month_first = [row for row, date in dates.items() if int(date[3]) > 12]
    if day_first and month_first:
        row = month_first[0]
        raise TimeError(
            row, texts[row], f"cannot have its day first, as {texts[day_first[0]]!r} has"
        )
    if not day_first and not month_first:
        for row, date in dates.items():
            if int(date[1]) != int(date[3]):
                raise TimeError(row, texts[row], "could have its day or its month first")
    return bool(day_first)


def _check_short_dates(texts: dict[int, str]) -> None:
    """Their year is taken to be last. Within a day, that changes no time between two points."""
    dates = {row: date for row, text in texts.items() if (date := SHORT_DATE.match(text))}
    if len(dates) < len(texts):
        return
    endings = {date["last"] or date[0]: row for row, date in dates.items()}
    if len(endings) > 1:
        row = max(endings.values())
        raise TimeError(row, texts[row], "could have its day or its year first")
    log.warning(
        "A trace has dates such as 24/03/15, which could have the day or the year first. The year "
        "is taken to be last: write it in four digits to be sure."
    )


def _spelt_out_s(text: str, day_first: bool) -> float:
    if len(text) > LONGEST_TIME:
        raise ValueError("too long for a date")
    text = text.upper()
    for spelling, plain in RESPELLINGS.items():
        text = spelling.sub(plain, text)
    # dateutil is slow, so it is given only the date and hour, which many rows share.
    clock = MINUTES_AND_SECONDS.search(text)
    if clock is None:
        if COUNT.fullmatch(text) and not COMPACT_DATE.fullmatch(text):
            raise ValueError("a count among dates")
        return _parsed_s(text, day_first)
    within_hour_s = 60 * int(clock[1]) + int(clock[2] or 0) + float("0." + (clock[3] or ".")[1:])
    return _parsed_s(f"{text[: clock.start()]}:00{text[clock.end() :]}", day_first) + within_hour_s


@lru_cache(maxsize=1024)
def _parsed_s(text: str, day_first: bool) -> float:
    from dateutil import parser

    day_first = day_first and bool(DAY_AND_MONTH.search(text))  # or 2024-03-04 would be April
    return _epoch_s(
        parser.parse(text, default=datetime(1970, 1, 1), dayfirst=day_first, tzinfos=_offset_s)
    )


def _offset_s(zone: str | None, offset_s: int | None) -> int:
    """Named zones come from here, so that the machine's own zone never matters."""
    return (ZONE_HOURS[zone] * 3600 if zone else 0) if offset_s is None else offset_s
