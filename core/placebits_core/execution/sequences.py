"""A `map` that can be counted and indexed, so that a million tasks need not exist at once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Mapped(Sequence[Result], Generic[Item, Result]):
    function: Callable[[Item], Result]
    items: Sequence[Item]

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, at: Any) -> Any:
        items = self.items[at]
        return Mapped(self.function, items) if isinstance(at, slice) else self.function(items)
