import subprocess
import sys

HEAD = "from placebits_core.compiling.compiled import compiled\n"


def test_a_cached_function_follows_a_change_in_another_file(tmp_path):
    (tmp_path / "caller.py").write_text(
        f"{HEAD}from callee import inner\n@compiled\ndef outer(): return inner()\nprint(outer())"
    )
    for answer in ("1", "22"):
        (tmp_path / "callee.py").write_text(f"{HEAD}@compiled\ndef inner(): return {answer}")
        printed = subprocess.check_output([sys.executable, tmp_path / "caller.py"], text=True)
        assert printed.strip() == answer
