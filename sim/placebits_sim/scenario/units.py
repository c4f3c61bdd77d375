"""Quantities as people write them ("384 kbit/s", "5 min"), held as floats in one unit each."""

import re
from dataclasses import dataclass
from typing import Annotated

from pydantic import BeforeValidator, PlainSerializer, WithJsonSchema

QUANTITY = r"^\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*([^\d\s.,].*?)?\s*$"
SMALLEST, LARGEST = 1e-12, 1e15  # so that no product or ratio of two overflows


@dataclass(frozen=True)
class Dimension:
    example: str
    units: dict[str, float]  # several spellings to a key; values are held in the first unit
    any_case: bool = False  # false where case tells bits from bytes, or milli from mega

    def parse(self, written: object) -> float:
        # A comma before three digits may be a thousands separator, and is left to be refused.
        match = re.match(QUANTITY, re.sub(r"(?<=\d),(?!\d{3}(?!\d))", ".", str(written)[:100]))
        if not match:
            raise ValueError(
                f"{written!r:.60} is not a number and a unit. Write it like {self.example}."
            )
        number, unit = float(match[1]), match[2] or ""
        value = number and float(f"{number * self._factor(unit, number):.15g}")
        if value < 0:
            raise ValueError(f"{written} is below zero.")
        if value and not SMALLEST <= value <= LARGEST:
            raise ValueError(f"{written} is out of all range. Write it like {self.example}.")
        return value

    def spell(self, value: float) -> str:
        unit = next(iter(self.units)).split(" ")[0]
        return f"{repr(float(value)).removesuffix('.0')} {unit}".strip()

    def _factor(self, unit: str, number: float) -> float:
        for spellings, factor in self.units.items():
            if (unit.lower() if self.any_case else unit) in spellings.split(" "):
                return factor
        choices = ", ".join(filter(None, (spellings.split(" ")[0] for spellings in self.units)))
        fault = f"{unit!r} is the wrong unit" if unit else f"{number:g} needs a unit"
        raise ValueError(f"{fault}. Use one of {choices}, as in {self.example}.")

    def annotation(self) -> tuple[object, ...]:
        schema = {"type": ["string", "number"], "pattern": QUANTITY, "examples": [self.example]}
        return BeforeValidator(self.parse), PlainSerializer(self.spell), WithJsonSchema(schema)


TIME = Dimension(
    "5 min",
    {
        "s sec secs second seconds": 1,
        "us µs μs": 1e-6,
        "ms": 1e-3,
        "min mins minute minutes": 60,
        "h hr hrs hour hours": 3600,
        "d day days": 86_400,
    },
    any_case=True,
)
LENGTH = Dimension("50 m", {"m metre metres meter meters": 1, "km": 1000}, any_case=True)
SPEED = Dimension("1.4 m/s", {"m/s": 1, "km/h kph": 1 / 3.6, "mph": 0.44704}, any_case=True)
SIZE = Dimension(
    "64 kB",
    {"B byte bytes": 1, "kB KB": 1e3, "MB": 1e6, "GB": 1e9, "KiB": 2**10, "MiB": 2**20},
)
RATE = Dimension(
    "384 kbit/s",
    {
        "B/s": 1,
        "bit/s bps": 1 / 8,
        "kbit/s Kbit/s kb/s Kb/s kbps Kbps": 1e3 / 8,
        "Mbit/s mbit/s Mb/s Mbps mbps": 1e6 / 8,
        "Gbit/s gbit/s Gb/s Gbps gbps": 1e9 / 8,
        "kB/s KB/s": 1e3,
        "MB/s": 1e6,
    },
)
POWER = Dimension("700 mW", {"W w": 1, "mW mw": 1e-3})
FREQUENCY = Dimension("528 MHz", {"Hz hz fps": 1, "MHz Mhz mhz": 1e6, "GHz Ghz ghz": 1e9})
CHARGE = Dimension("1400 mAh", {"mAh mah": 1, "Ah": 1000})
VOLTAGE = Dimension("3.85 V", {"V v": 1})
SHARE = Dimension("25%", {"": 1, "%": 0.01})

Seconds = Annotated[float, *TIME.annotation()]
Metres = Annotated[float, *LENGTH.annotation()]
MetresPerSecond = Annotated[float, *SPEED.annotation()]
Size = Annotated[float, *SIZE.annotation()]
BytesPerSecond = Annotated[float, *RATE.annotation()]
Watts = Annotated[float, *POWER.annotation()]
Hertz = Annotated[float, *FREQUENCY.annotation()]
MilliampHours = Annotated[float, *CHARGE.annotation()]
Volts = Annotated[float, *VOLTAGE.annotation()]
Share = Annotated[float, *SHARE.annotation()]
