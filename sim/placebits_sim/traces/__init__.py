"""Recorded movement. Each format gives raw recordings, and one cleaning step makes them traces."""

from placebits_sim.traces.formats import read_traces
from placebits_sim.traces.norway import NorwayLog, read_norway_log
from placebits_sim.traces.trace import Trace

__all__ = ["NorwayLog", "Trace", "read_norway_log", "read_traces"]
