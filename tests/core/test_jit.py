import errno
import importlib
import sys

import pytest
from numba.core import caching

SOURCE = "from placebits_core.jit import jit\n@jit()\ndef twice(x):\n    return 2 * x\n"


@pytest.fixture
def imported(tmp_path, monkeypatch):
    (tmp_path / "doubling.py").write_text(SOURCE)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(caching.config, "CACHE_DIR", str(tmp_path / "cache"))
    yield lambda: importlib.reload(importlib.import_module("doubling")).twice
    del sys.modules["doubling"]


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_code_that_was_cut_short_is_compiled_and_kept_again(imported, tmp_path, suffix):
    assert imported()(1) == 2
    (file,) = tmp_path.rglob(f"*.{suffix}")
    file.write_bytes(file.read_bytes()[:50])
    first, second = imported(), imported()
    assert (first(2), second(3)) == (4, 6)
    assert (len(first.stats.cache_hits), len(second.stats.cache_hits)) == (0, 1)


@pytest.mark.parametrize("failing", ["os.makedirs", "os.replace"])
def test_code_runs_though_it_cannot_be_kept(imported, monkeypatch, failing):
    def refuse(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(failing, refuse)
    assert imported()(4) == 8
