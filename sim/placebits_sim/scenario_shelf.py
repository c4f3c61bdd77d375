"""The scenarios that ship with placebits, and the JSON Schema that editors check them with."""

from pathlib import Path
from typing import Any

from placebits_core.errors import PlacebitsError, unknown_name
from placebits_core.files import write_atomically
from placebits_sim.scenario import Scenario
from placebits_sim.scenario.profiles import CloudProfile, Device, Link, Radio
from placebits_sim.scenario.sections import SHIPPED

SCHEMA = SHIPPED / "placebits.schema.json"


def shipped_scenarios() -> dict[str, Path]:
    return {path.stem: path for path in sorted(SHIPPED.glob("*.yaml"))}


def find_scenario(name: Path | str) -> Path:
    """The user's file if there is one, and otherwise the shipped scenario of that name."""
    path = Path(name)
    return path if path.is_file() or str(name) != path.stem else _shipped(str(name))


def copy_scenario(name: str, out: Path | None = None) -> Path:
    """Copy a shipped scenario to a new file, with the schema that its first line names."""
    source = _shipped(name.removesuffix(".yaml"))
    out = out or Path()
    copy = out / source.name if out.is_dir() else out
    if copy.exists():
        raise PlacebitsError(f"{copy} already exists, so it was left alone. Choose another --out.")
    write_atomically(copy, source.read_bytes())
    write_atomically(copy.with_name(SCHEMA.name), SCHEMA.read_bytes())
    return copy


def json_schema() -> dict[str, Any]:
    """Of a scenario as it is written, in which a profile may be a name or changes to a base."""
    schema = Scenario.model_json_schema()
    sections = schema["$defs"]
    for profile in (Device, Radio, Link, CloudProfile):
        named = {"type": "string", "examples": profile.shipped()}
        named["description"] = "A shipped profile's name, or a YAML file."
        section = sections[profile.__name__]
        _require_nothing(section, sections)
        section["type"] = ["object", "string"]
        section["examples"] = profile.shipped()
        section["properties"]["base"] = named
    return {"$schema": "https://json-schema.org/draft/2020-12/schema"} | schema


def _require_nothing(node: Any, sections: dict[str, Any]) -> None:
    """A base may supply any key, at any depth."""
    if isinstance(node, dict):
        node.pop("required", None)
        if "$ref" in node:
            _require_nothing(sections[node["$ref"].rpartition("/")[2]], sections)
        node = list(node.values())
    for child in node if isinstance(node, list) else ():
        _require_nothing(child, sections)


def _shipped(name: str) -> Path:
    shipped = shipped_scenarios()
    if name.lower() not in shipped:
        raise unknown_name("scenario", name, shipped)
    return shipped[name.lower()]
