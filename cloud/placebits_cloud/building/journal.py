"""What each step of a build came to, so that an interrupted or repeated build redoes none.

A step is named by all that decides its result. The result is a little JSON, which mostly names
files in the store. It counts only while those files are whole.
"""

import re
from collections.abc import Callable, Collection, Sequence
from functools import cache
from typing import Any, TypeVar

from pydantic import TypeAdapter

from placebits_cloud.index.store import FILE_NAME, Store
from placebits_core.execution.parallel import in_parallel
from placebits_core.execution.sequences import Mapped
from placebits_core.files import write_atomically
from placebits_core.stamps import code_stamp, key_of

JOURNAL = "journal"

Task = TypeVar("Task")
Result = TypeVar("Result")

_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


class Journal:
    """`still_true` is asked of a result from an earlier build, before that is taken as it is."""

    def __init__(self, store: Store) -> None:
        self.store, self._path = store, store.index_folder / JOURNAL
        self._lines = self._read()
        self._wanted: list[str] = []

    def once(
        self,
        step: object,
        kind: type[Result],
        work: Callable[[], Result],
        still_true: Callable[[Result], bool] = lambda _: True,
    ) -> Result:
        result = self._recall(step, kind)
        if result is None or not still_true(result):
            self._note(step, result := work())
        return result

    def each(
        self,
        title: str,
        steps: Sequence[object],
        kind: type[Result],
        work: Callable[[Task], Result],
        tasks: Sequence[Task],
        still_true: Callable[[Result], bool] = lambda _: True,
    ) -> list[Result]:
        """`in_parallel`, for the tasks whose steps are not done yet."""
        earlier = enumerate(self._recall((title, step), kind) for step in steps)
        results = {at: result for at, result in earlier if result and still_true(result)}
        undone = [at for at in range(len(steps)) if at not in results]
        done = in_parallel(work, Mapped(tasks.__getitem__, undone), title)
        for at, result in zip(undone, done, strict=True):
            self._note((title, steps[at]), results.setdefault(at, result))
        return [results[at] for at in range(len(steps))]

    def keep_only(self, files: Collection[str]) -> None:
        """Forget all but this build's steps that came to files which the index keeps."""
        lasting = [
            _line(key, self._lines[key])
            for key in sorted(self._lines.keys() & self._wanted)
            if all(file in files for file in _files_in(self._lines[key]))
        ]
        write_atomically(self._path, b"".join(lasting))

    def _recall(self, step: object, kind: type[Result]) -> Result | None:
        self._wanted.append(key := _key(step))
        if key in self._lines and all(map(self.store.is_whole, _files_in(self._lines[key]))):
            result: Result = _adapter(kind).validate_json(self._lines[key])
            return result
        return None

    def _note(self, step: object, result: object) -> None:
        key = _key(step)
        self._lines[key] = _adapter(type(result)).dump_json(result)
        with self._path.open("ab") as stream:
            stream.write(_line(key, self._lines[key]))

    def _read(self) -> dict[str, bytes]:
        """A line that a kill cut short, or that was altered, fails its checksum."""
        lines = self._path.read_bytes() if self._path.is_file() else b""
        return {
            key.decode(): result
            for checksum, key, result in re.findall(rb"^(\w+) (\w+) (.*)$", lines, re.MULTILINE)
            if checksum.decode() == key_of(key.decode(), result)
        }


def _key(step: object) -> str:
    return key_of(code_stamp("placebits_core", "placebits_cloud"), step)


def _line(key: str, result: bytes) -> bytes:
    return f"\n{key_of(key, result)} {key} ".encode() + result  # starts afresh after a torn line


def _files_in(result: bytes) -> list[str]:
    return re.findall(f':"({FILE_NAME})"', result.decode())
