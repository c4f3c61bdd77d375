"""A scenario from its file, with any values that the command line sets."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from placebits_core.errors import PlacebitsError, unknown_name
from placebits_sim.scenario.document import MAX_DEPTH, Argument, Document, Keys, keyword
from placebits_sim.scenario.schema import Fleet, Scenario

SCENARIO_KEYS = [str(field.alias) for field in Scenario.model_fields.values()]
FLEET_KEYS = {str(field.alias): field.default for field in Fleet.model_fields.values()}


def load_scenario(path: Path | str, overrides: Iterable[str] = ()) -> Scenario:
    """Each override is KEY=VALUE, with a dotted key and a YAML value.

    `fleets.NAME.phones=10` sets one fleet's key, by name or number. `fleets.*.phones=10`, or just
    `phones=10`, sets every fleet's. A path in one is relative to the current folder.
    """
    document = Document.read(Path(path))
    for override in overrides:
        _apply(document, override)
    return Scenario.from_document(document, Path(path).parent)


def _apply(document: Document, override: str) -> None:
    origin = f"--set {override:.100}"
    key, equals, text = override.partition("=")
    steps = key.strip().replace("[", ".").replace("]", "").split(".")
    if not (equals and all(steps) and len(steps) <= MAX_DEPTH):
        raise PlacebitsError(f"{origin}: write KEY=VALUE, as in fleets.tourists.phones=500.")
    steps[0] = keyword(steps[0])
    if steps[0] in FLEET_KEYS:
        steps = ["fleets", "*", *steps]
    try:
        if steps[0] not in SCENARIO_KEYS:
            raise unknown_name("key", steps[0], [*SCENARIO_KEYS, *FLEET_KEYS])
        slots = list(_slots(document.values, steps, ()))
    except PlacebitsError as error:
        raise PlacebitsError(f"{origin}: {error}") from None
    for holder, keys in slots:
        holder[keys[-1]] = Document.parse(text, origin, Argument).values
        kept = {at: line for at, line in document.origins.items() if at[: len(keys)] != keys}
        document.origins = {keys[:end]: origin for end in range(1, len(keys) + 1)} | kept


def _slots(holder: Any, steps: list[str], keys: Keys) -> Iterator[tuple[Any, Keys]]:
    """The places that dotted steps lead to, made on the way where the file left them out."""
    step, *rest = steps
    for key in _items(holder, step) if isinstance(holder, list) else [keyword(step)]:
        if not rest:
            yield holder, (*keys, key)
            continue
        value = holder[key] if isinstance(key, int) else holder.get(key)
        if value is None and len(keys) == 2 and keys[0] == "fleets":
            value = FLEET_KEYS.get(str(key))
        if not isinstance(value, dict | list):  # a profile's name becomes the base of the change
            holder[key] = {"base": value} if isinstance(value, str) else {}
        yield from _slots(holder[key], rest, (*keys, key))


def _items(items: list[Any], step: str) -> list[int]:
    names = [str(item.get("name", "")) if isinstance(item, dict) else "" for item in items]
    numbers = [str(number) for number in range(len(items))]
    if step == "*":
        return list(range(len(items)))
    if step not in names + numbers:
        raise unknown_name("item", step, [*filter(None, names), *numbers])
    return [(names if step in names else numbers).index(step)]
