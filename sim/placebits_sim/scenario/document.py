"""A YAML file as lists, mappings and text, with the place that each value came from.

The schema knows what each key takes, so it reads the text. YAML would take 010 for 8, and a fleet
named "no" for false.
"""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import yaml

from placebits_core.errors import PlacebitsError
from placebits_core.inputs.reading import folded, read_file

MAX_BYTES, MAX_DEPTH, MAX_VALUES = 1_000_000, 20, 100_000
MERGE, NULL = "tag:yaml.org,2002:merge", "tag:yaml.org,2002:null"

Keys = tuple[str | int, ...]


def keyword(written: str) -> str:
    """'Query interval', 'query-interval' and 'query_interval' are one key, or one choice."""
    return re.sub("[ -]", "_", folded(written))


class Argument(str):
    """Text from the command line. As a path, it is relative to the current folder."""


@dataclass
class Document:
    name: str
    text_type: type[str] = str
    values: Any = None
    origins: dict[Keys, str] = field(default_factory=dict)

    @classmethod
    def read(cls, path: Path) -> Self:
        data = read_file(path, MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise PlacebitsError(f"{path} is over 1 MB, which is too long for a scenario.")
        document = cls.parse(data, str(path))
        if not isinstance(document.values, dict):
            raise PlacebitsError(f"{path} must hold lines of 'key: value', as in 'seed: 1'.")
        return document

    @classmethod
    def parse(cls, text: bytes | str, name: str, text_type: type[str] = str) -> Self:
        document = cls(name, text_type)
        try:
            root = _Loader(text).get_single_node()
            document.values = root and document._unfold(root, ())
        except yaml.MarkedYAMLError as error:
            line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
            if isinstance(error, _TooMuchError):
                raise PlacebitsError(
                    f"{name}{line}: it nests over {MAX_DEPTH} levels deep or holds over "
                    f"{MAX_VALUES:,} values, which is the limit."
                ) from None
            raise PlacebitsError(
                f"{name}{line}: this is not YAML: {error.problem}. Indent with spaces, put a space "
                "after each key's colon, and put 'single quotes' around a value with * : or \\."
            ) from None
        except yaml.YAMLError:
            raise PlacebitsError(f"{name} is not text. Save it as UTF-8.") from None
        return document

    def origin(self, keys: Keys) -> str:
        """Where a value was written or, if it was not, the nearest thing that holds it."""
        return self.origins.get(keys) or (self.origin(keys[:-1]) if keys else self.name)

    def _unfold(self, node: yaml.Node, keys: Keys) -> Any:
        """Aliases become copies, so that setting a value in one fleet leaves the others alone."""
        if len(keys) > MAX_DEPTH or len(self.origins) > MAX_VALUES:
            raise PlacebitsError(
                f"{self.origin(keys)}: aliases unfold to over {MAX_VALUES:,} values or "
                f"{MAX_DEPTH} levels. Use fewer."
            )
        if isinstance(node, yaml.SequenceNode):
            items = enumerate(node.value)
            return [self._child(item, item, (*keys, number)) for number, item in items]
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, keys)
        return None if node.tag == NULL else self.text_type(node.value)

    def _mapping(self, node: yaml.MappingNode, keys: Keys) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key, value in sorted(node.value, key=lambda pair: pair[0].tag != MERGE):
            where = f"{self.name}, line {key.start_mark.line + 1}"
            if not isinstance(key, yaml.ScalarNode):
                raise PlacebitsError(f"{where}: a key must be a word.")
            if (word := keyword(key.value)) in own:
                raise PlacebitsError(f"{where}: {key.value!r} is given twice. Delete one.")
            if key.tag == MERGE:
                # Under a key of its own, each merge counts towards the limits.
                found = self._child(key, value, (*keys, f"<<{key.start_mark.index}"))
                for source in found if isinstance(found, list) else [found]:
                    if not isinstance(source, dict):
                        raise PlacebitsError(f"{where}: '<<' takes an alias of keys and values.")
                    merged = source | merged
            else:
                own[word] = self._child(key, value, (*keys, word))
        return merged | own

    def _child(self, marker: yaml.Node, node: yaml.Node, keys: Keys) -> Any:
        self.origins[keys] = f"{self.name}, line {marker.start_mark.line + 1}"
        return self._unfold(node, keys)


class _TooMuchError(yaml.MarkedYAMLError):
    pass


class _Loader(yaml.SafeLoader):
    """Stops at the limits, before it has spent time or stack on what lies beyond them."""

    depth = values = 0

    def compose_node(self, parent: yaml.Node | None, index: Any) -> yaml.Node:
        self.depth += 1
        self.values += 1
        if self.depth > MAX_DEPTH or self.values > MAX_VALUES:
            raise _TooMuchError(problem_mark=self.get_mark())
        node = super().compose_node(parent, index)
        self.depth -= 1
        return node
