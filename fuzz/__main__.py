"""Fuzz our decoders and parsers with atheris: python -m fuzz TARGET [LIBFUZZER_OPTION]...

A target must return, or raise PlacebitsError. An input that does anything else is saved in the
current folder, and giving that file in place of the options runs it again.
"""

import gc
import os
import sys
import warnings
from contextlib import suppress
from types import FunctionType

import atheris

from placebits_core.errors import PlacebitsError
from placebits_core.files import cache_folder

DEFAULTS = ["-max_total_time=30", "-timeout=20", "-rss_limit_mb=2000", "-max_len=8192"]


def main(name: str = "", *options: str) -> None:
    # Compiled loops check no bounds unless built to, and must not replace the usual builds.
    os.environ.update(NUMBA_BOUNDSCHECK="1", NUMBA_CACHE_DIR=str(cache_folder("fuzz") / "numba"))
    from fuzz.targets import TARGETS

    if name not in TARGETS:
        sys.exit(f"{__doc__}\nTargets: {', '.join(TARGETS)}")
    (corpus := cache_folder("fuzz") / name).mkdir(parents=True, exist_ok=True)
    (scratch := cache_folder("fuzz") / f"{name}.scratch").mkdir(exist_ok=True)
    run, seeds = TARGETS[name](scratch)

    def attempt(data: bytes) -> None:
        with suppress(PlacebitsError):
            run(data)

    for number, seed in enumerate(seeds):
        (corpus / f"seed-{number}").write_bytes(seed)
        attempt(seed)  # to compile and import now, or that would be taken for a hang
    _instrument()
    warnings.simplefilter("error", RuntimeWarning)  # NumPy's overflows and NaNs
    replays = [option for option in options if not option.startswith("-")]
    atheris.Setup([name, *DEFAULTS, *options, *([] if replays else [str(corpus)])], attempt)
    atheris.Fuzz()


def _instrument() -> None:
    """Trace our own functions, but for compiled ones: numba cannot read traced code."""
    from numba.core.dispatcher import Dispatcher

    things = gc.get_objects()
    compiled = {thing.py_func for thing in things if issubclass(type(thing), Dispatcher)}
    for function in {thing for thing in things if type(thing) is FunctionType} - compiled:
        if str(function.__module__).startswith("placebits_"):
            atheris.instrument_func(function)


if __name__ == "__main__":
    main(*sys.argv[1:])
