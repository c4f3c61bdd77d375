"""Figures on a terminal while a test runs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.live import Live
from rich.text import Text

from placebits_sim.loadtest.ledger import Ledger
from placebits_sim.report.words import number, percent


@contextmanager
def live_figures() -> Iterator[Callable[[Ledger], None]]:
    """Gives what to call after each round of reports. It draws on stderr, if that is a terminal."""
    console = Console(stderr=True)
    if not console.is_terminal:
        yield lambda ledger: None
        return
    with Live(console=console, auto_refresh=False, transient=True, redirect_stdout=False) as live:
        yield lambda ledger: live.update(Text(_in_words(ledger)), refresh=True)


def _in_words(ledger: Ledger) -> str:
    if not ledger.timeline:
        return ""
    now, queries = ledger.timeline[-1], ledger.queries
    return (
        f"{ledger.elapsed_s:,.0f} of {ledger.planned_s:,.0f} s. Ctrl-C stops and reports.\n"
        f"Now      {number(now.achieved_qps)} of {number(now.offered_qps)} a second   "
        f"p50 {number(now.latency_p50_ms)} ms   p99 {number(now.latency_p99_ms)} ms   "
        f"{ledger.in_flight:,} in flight\n"
        f"So far   {queries.ok:,} answered   {queries.errors:,} errors   "
        f"top-1 {percent(ledger.top1)}"
    )
