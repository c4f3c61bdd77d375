"""An exact arithmetic coder on big integers, whose output may be cut short at any byte.

A string of bytes stands for every fraction that starts with them. The decoder reads symbols for
as long as all those fractions agree, so a shorter string gives fewer symbols and never wrong ones.

An alphabet is a rising sequence of bounds: symbol i has the share from bound i to bound i + 1.
"""

from bisect import bisect_right
from collections.abc import Sequence


class Encoder:
    def __init__(self) -> None:
        self._low, self._width, self._scale = 0, 1, 1

    def write(self, symbol: int, bounds: Sequence[int], first: int = 0) -> None:
        """Narrow to `symbol`, where both sides know that it is not below `first`."""
        total = bounds[-1] - bounds[first]
        self._low = self._low * total + (bounds[symbol] - bounds[first]) * self._width
        self._width *= bounds[symbol + 1] - bounds[symbol]
        self._scale *= total

    def finish(self) -> bytes:
        """The shortest string, of one byte or more, that settles every symbol."""
        size = max(1, (self._scale.bit_length() - self._width.bit_length()) // 8)
        while True:
            first = -((-self._low << 8 * size) // self._scale)
            if (first + 1) * self._scale <= (self._low + self._width) << 8 * size:
                return first.to_bytes(size)
            size += 1


class Decoder:
    def __init__(self, code: bytes) -> None:
        self._low, self._width, self._scale = int.from_bytes(code), 1, 1 << 8 * len(code)

    def read(self, bounds: Sequence[int], first: int = 0) -> int | None:
        """The next symbol, or None where the code ends before settling it."""
        base = bounds[first]
        total = bounds[-1] - base
        low, width = self._low * total, self._width * total
        symbol = bisect_right(bounds, base + low // self._scale, first) - 1
        if low + width > (bounds[symbol + 1] - base) * self._scale:
            return None
        self._low, self._width = low - (bounds[symbol] - base) * self._scale, width
        self._scale *= bounds[symbol + 1] - bounds[symbol]
        return symbol
