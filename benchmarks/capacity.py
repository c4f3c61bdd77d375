"""What building costs at each size: python -m benchmarks.capacity FOLDER 10000 100000 1000000

It leaves each index in the folder, as generated-N.index.
"""

import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.inputs import CODECS
from benchmarks.processes import GLANCE_S, PLACEBITS
from benchmarks.rows import line
from benchmarks.timing import cpu_s
from placebits_cloud.index.index import Index
from placebits_cloud.index.info import info_of

HEADINGS = "Photos", "Regions", "Wall time", "CPU time", "Peak memory", "On disk", "Built again"


class Build:
    def __init__(self, photos: int, out: Path) -> None:
        codecs = [f"--codec={codec}" for codec in CODECS]
        self._command = [str(PLACEBITS), "build", f"generated:{photos}", f"--out={out}", *codecs]
        self.peak_bytes, started_s = 0, time.monotonic()
        self.cpu_s = cpu_s(self._run)
        self.wall_s = time.monotonic() - started_s

    def _run(self) -> None:
        build = psutil.Popen(self._command, stdout=subprocess.DEVNULL)
        while build.poll() is None:
            with suppress(psutil.NoSuchProcess):
                family = build, *build.children(recursive=True)
                self.peak_bytes = max(self.peak_bytes, sum(p.memory_info().rss for p in family))
            time.sleep(GLANCE_S)
        if build.returncode:
            sys.exit("The build failed.")


def cells(photos: int, out: Path) -> list[str]:
    shutil.rmtree(out, ignore_errors=True)
    first, again, info = Build(photos, out), Build(photos, out), info_of(Index.open(out))
    return [
        *(f"{count:,}" for count in (photos, info.regions)),
        *(f"{time_s:,.0f} s" for time_s in (first.wall_s, first.cpu_s)),
        *(f"{size / 1e9:.1f} GB" for size in (first.peak_bytes, info.disk_bytes)),
        f"{again.wall_s:.0f} s",
    ]


if __name__ == "__main__":
    folder, *sizes = sys.argv[1:]
    print(line(HEADINGS), "|" + "---|" * len(HEADINGS), sep="\n")
    for size in map(int, sizes):
        print(line(cells(size, Path(folder) / f"generated-{size}.index")), flush=True)
