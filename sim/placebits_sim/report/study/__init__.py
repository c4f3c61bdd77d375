"""The report of a study."""

from placebits_sim.report.study.layout import write_report

__all__ = ["write_report"]
