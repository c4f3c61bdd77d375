"""The hardware: phones, radios, links and the cloud."""

from typing import Self

from pydantic import Field, field_validator, model_validator

from placebits_core.stages import Stage
from placebits_sim.scenario.sections import BadKeyError, Files, Profile, Section
from placebits_sim.scenario.units import (
    BytesPerSecond,
    Hertz,
    Metres,
    MilliampHours,
    Seconds,
    Share,
    Size,
    Volts,
    Watts,
)

JOULES_PER_MAH_VOLT = 3.6


class Cost(Section):
    """The time that one stage takes on one photo: the sum of these."""

    fixed_s: Seconds = 0
    per_megapixel_s: Seconds = 0
    per_feature_s: Seconds = 0


class CpuLevel(Section):
    clock_hz: Hertz = Field(gt=0)
    power_w: Watts = Field(gt=0)


class Device(Profile):
    shelf = "devices"

    battery_mah: MilliampHours = Field(gt=0)
    voltage_v: Volts = Field(gt=0)
    idle_w: Watts
    screen_w: Watts
    gps_w: Watts
    camera_w: Watts
    cpu_levels: list[CpuLevel] = Field(min_length=1)
    """What a busy core adds to the idle power. Clocks between two levels are interpolated."""
    timed_at_hz: Hertz = Field(gt=0)
    """The clock at which the stages were timed."""
    clock_hz: Hertz | None = Field(None, gt=0)
    """The clock to run at, if not that one."""
    cpu_share: Share = Field(1, gt=0, le=1)
    """The share of the core that other apps leave."""
    stages: dict[Stage, Cost]

    @property
    def capacity_j(self) -> float:
        return self.battery_mah * self.voltage_v * JOULES_PER_MAH_VOLT

    @model_validator(mode="after")
    def _has_a_power(self) -> Self:
        clocks_hz = [level.clock_hz for level in self.cpu_levels]
        if self.clock_hz and not min(clocks_hz) <= self.clock_hz <= max(clocks_hz):
            listed = ", ".join(f"{clock_hz / 1e6:g} MHz" for clock_hz in clocks_hz)
            raise BadKeyError(
                f"its power is unknown outside of cpu_levels ({listed}). Add a level.", "clock"
            )
        return self


class Promotion(Section):
    delay_s: Seconds
    power_w: Watts


class Drain(Section):
    """The time that FACH takes to empty a buffer of q bytes: a quadratic in q."""

    fixed_s: Seconds = 0
    per_byte_s: Seconds = 0
    per_byte_squared_s: Seconds = 0

    def seconds(self, size: int) -> float:
        return self.fixed_s + size * (self.per_byte_s + size * self.per_byte_squared_s)


class FachDirection(Section):
    buffer_bytes: Size
    """More than this, waiting at once, promotes the radio."""
    from_idle_bytes: Size = 0
    """A message up to this size takes an idle radio to FACH only."""
    drain: Drain


class Fach(Section):
    """3G's shared channel: slow, and at about half the power."""

    power_w: Watts = Field(gt=0)
    tail_s: Seconds
    from_idle: Promotion | None = None
    to_active: Promotion
    up: FachDirection
    down: FachDirection


class Radio(Profile):
    """The active state is 3G's DCH, LTE's RRC_CONNECTED, or Wi-Fi awake."""

    shelf = "radios"

    idle_w: Watts = 0
    active_w: Watts = Field(gt=0)
    up_per_mbps_w: Watts = 0
    down_per_mbps_w: Watts = 0
    promotion: Promotion
    tail_s: Seconds
    tail_power_w: Watts | None = None
    """If not the active power."""
    fach: Fach | None = None


class Gaps(Section):
    """Spells without service, at random for each phone. Both times are exponential means."""

    every_s: Seconds = Field(ge=1)
    lasting_s: Seconds = Field(gt=0)


class Spell(Section):
    at_s: Seconds
    lasting_s: Seconds = Field(gt=0)


class Cells(Section):
    """A square grid. The transfers in a cell share its capacity equally."""

    spacing_m: Metres = Field(500, ge=10)
    downlink_bytes_per_s: BytesPerSecond | None = Field(None, gt=0)
    uplink_bytes_per_s: BytesPerSecond | None = Field(None, gt=0)
    handover_s: Seconds = 0


class Replay(Section):
    """Measured capacity in place of steady rates: Norway HSDPA logs or Mahimahi traces."""

    downlink: Files = Field(min_length=1)
    uplink: Files = Field([])
    uplink_ratio: Share = Field(0.48, gt=0)
    """With no uplink files, the uplink is this share of the downlink."""
    own_positions: bool = False
    """Phones follow the Norway logs' own paths, in step with their links."""


class Link(Profile):
    shelf = "links"

    radio: Radio
    downlink_bytes_per_s: BytesPerSecond = Field(gt=0)
    uplink_bytes_per_s: BytesPerSecond = Field(gt=0)
    round_trip_s: Seconds
    loss: Share = Field(0, lt=1)
    cells: Cells = Cells()
    gaps: Gaps | None = None
    outages: list[Spell] = Field([])
    """For every phone at once."""
    replay: Replay | None = None


CLOUD_STAGES = {
    Stage.EXTRACT: Cost.model_validate({"per_megapixel": "250 ms"}),
    Stage.QUANTISE: Cost.model_validate({"per_feature": "2 us"}),
}


class CloudProfile(Profile):
    shelf = "clouds"

    workers: int = Field(4, ge=1, le=1_000_000)
    queue: int = Field(1000, ge=0)
    """Calls that may wait for a worker. Any more are refused."""
    search_s: Seconds = 0.0002
    """A worker's time for one search, apart from any stages."""
    download_s: Seconds = 0.0002
    stages: dict[Stage, Cost] = CLOUD_STAGES
    """Work on a photo that a codec leaves to the cloud."""
    variation: Share = Field(0, le=10)
    """The coefficient of variation of service times, which are gamma: 100% is exponential."""
    link_in_bytes_per_s: BytesPerSecond | None = Field(None, gt=0)
    link_out_bytes_per_s: BytesPerSecond | None = Field(None, gt=0)
    outages: list[Spell] = Field([])

    @field_validator("stages")
    @classmethod
    def _over_the_defaults(cls, stages: dict[Stage, Cost]) -> dict[Stage, Cost]:
        return CLOUD_STAGES | stages
