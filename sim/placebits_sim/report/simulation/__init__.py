"""The report of one simulation."""

from placebits_sim.report.simulation.layout import write_report

__all__ = ["write_report"]
