import errno
import importlib
import sys

import pytest
from numba.core import caching

SOURCE = "from placebits_core.compiling.jit import jit\n@jit()\ndef twice(x):\n    return 2 * x\n"


@pytest.fixture
def imported(tmp_path, monkeypatch):
    (tmp_path / "doubling.py").write_text(SOURCE)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(caching.config, "CACHE_DIR", str(tmp_path / "cache"))
    yield lambda: importlib.reload(importlib.import_module("doubling")).twice
    del sys.modules["doubling"]


def test_code_is_compiled_once(imported):
    first, second = imported(), imported()
    assert (first(2), second(3)) == (4, 6)
    assert (len(first.stats.cache_hits), len(second.stats.cache_hits)) == (0, 1)


def test_code_runs_where_no_folder_is_writable(imported, monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.EROFS, "Read-only file system")

    monkeypatch.setattr("os.makedirs", refuse)
    assert imported()(4) == 8
