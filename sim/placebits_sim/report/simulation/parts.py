"""The words and colours for where time and energy go, and for why a query fails."""

from collections.abc import Mapping
from typing import NamedTuple


class Part(NamedTuple):
    label: str  # in a legend
    phrase: str  # in a sentence
    colour: str


# Greens are the phone, ambers the radio's states, blues the network and purples the cloud.
STAGES = {
    "wait": Part("wait", "waiting for a busy phone", "#b7dfb9"),
    "download": Part("download", "downloading what the phone lacks", "#d98ba6"),
    "compute": Part("compute", "computing on the phone", "#4c9a6a"),
    "promotion": Part("radio wake-up", "waking the radio", "#d9822b"),
    "connect": Part("connect", "connecting", "#7fd0d0"),
    "uplink": Part("uplink", "sending", "#35669a"),
    "queue": Part("cloud queue", "queueing at the cloud", "#6d4a9c"),
    "service": Part("cloud work", "the cloud's work", "#bba6dc"),
    "downlink": Part("downlink", "receiving", "#9cc0e4"),
    "retry": Part("retries", "failed calls and retries", "#b8433c"),
}
ENERGY = {
    "cpu": Part("CPU", "the CPU", "#4c9a6a"),
    "camera": Part("camera", "the camera", "#b7dfb9"),
    "transfer": Part("transfer", "moving bytes", "#35669a"),
    "promotion": Part("radio wake-up", "waking the radio", "#d9822b"),
    "tail": Part("radio tail", "the radio's tail (awake, but not sending)", "#f2c879"),
    "gps": Part("GPS", "GPS", "#8794a3"),
    "screen": Part("screen", "the screen", "#c9d1da"),
    "idle": Part("idle", "idling", "#4a5663"),
}
FAILURES = {
    "deadline": Part("deadline", "a call missed its deadline", "#b8433c"),
    "no-coverage": Part("no coverage", "there was no coverage", "#35669a"),
    "overloaded": Part("overloaded", "the cloud's queue was full", "#6d4a9c"),
    "cloud-down": Part("cloud down", "the cloud was down", "#bba6dc"),
    "stale": Part("stale", "the index kept changing", "#d98ba6"),
    "overtaken": Part("overtaken", "the phone was still busy with earlier ones", "#4c9a6a"),
    "battery": Part("battery", "the battery ran out", "#4a5663"),
}


def largest(amounts: Mapping[str, float | None]) -> tuple[str, float]:
    """The largest part, and its share of them all."""
    known = {part: amount or 0 for part, amount in amounts.items()}
    part = max(known, key=known.__getitem__)
    return part, known[part] / (sum(known.values()) or 1)
