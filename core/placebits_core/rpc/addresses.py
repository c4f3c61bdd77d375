"""HOST:PORT as users type it."""

import ipaddress
import re
from typing import NamedTuple, Self

from placebits_core.errors import PlacebitsError

_ADDRESS = re.compile(r"(?:\[(?P<ipv6>[0-9a-f:.]+)\]|(?P<name>[\w.-]+)):(?P<port>[0-9]{1,5})", re.I)


def is_address(text: str) -> bool:
    return "://" in text or bool(_ADDRESS.fullmatch(text.strip()))


class Address(NamedTuple):
    host: str
    port: int

    @classmethod
    def parse(cls, text: str) -> Self:
        found = _ADDRESS.fullmatch(text.strip())
        if not found or int(found["port"]) > 65535:
            raise PlacebitsError(
                f"{text!r} is not an address. Write HOST:PORT with no scheme and a port up to "
                "65535, as in 127.0.0.1:50051 or [::1]:50051."
            )
        return cls((found["ipv6"] or found["name"]).lower(), int(found["port"]))

    @property
    def is_loopback(self) -> bool:
        """Judged by its spelling alone: what another name resolves to can change."""
        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"
