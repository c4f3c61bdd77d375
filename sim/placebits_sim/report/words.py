"""Figures as a reader wants them: three digits and a fitting unit. None is a dash."""

from collections.abc import Callable, Sequence

NOTHING = "–"


def number(value: float | None) -> str:
    if value is None:
        return NOTHING
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def percent(share: float | None) -> str:
    """Never rounded to none or all when it is neither."""
    if share is None:
        return NOTHING
    if 0 < share < 0.001:
        return "under 0.1%"
    return "over 99.9%" if 0.999 < share < 1 else f"{100 * share:.1f}".removesuffix(".0") + "%"


def seconds(value: float | None) -> str:
    return _in_units(value, {"µs": 1e-6, "ms": 1e-3, "s": 1, "min": 60, "h": 3600})


def hours(value: float | None) -> str:
    return seconds(value and 3600 * value)


def joules(value: float | None) -> str:
    return _in_units(value, {"mJ": 1e-3, "J": 1, "kJ": 1e3, "MJ": 1e6})


def size(count: float | None) -> str:
    return _in_units(count, {"B": 1, "kB": 1e3, "MB": 1e6, "GB": 1e9})


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def quoted(name: str) -> str:
    return f"“{name}”"


def listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def span(values: Sequence[float], in_words: Callable[[float], str]) -> str:
    """From the least to the greatest, or one figure if they read the same."""
    return " to ".join(dict.fromkeys([in_words(min(values)), in_words(max(values))]))


def _in_units(value: float | None, units: dict[str, float]) -> str:
    if value is None:
        return NOTHING
    fitting = [unit for unit, factor in units.items() if factor <= (abs(value) or 1)]
    unit = fitting[-1] if fitting else next(iter(units))
    return f"{number(value / units[unit])}\N{NO-BREAK SPACE}{unit}"
