"""Landmark search from a phone in a few dozen bits. The Python API is that of `placebits.api`."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from placebits.api import *  # noqa: F403
else:
    # What searching needs comes from where it is written, so as not to load the simulator too.
    _HOMES = {
        "AsyncClient": "placebits_edge.client",
        "Client": "placebits_edge.client",
        "Endpoint": "placebits_core.rpc.endpoint",
        "Fix": "placebits_core.geography",
        "LocalClient": "placebits.local",
        "PhoneSettings": "placebits_edge.settings",
        "PlacebitsError": "placebits_core.errors",
        "search": "placebits.searching",
    }

    def __getattr__(name: str) -> object:
        # Loaded on first use, since the command line lives here too and its help must be instant.
        if name.startswith("_") and name != "__all__":
            raise AttributeError(name)
        return getattr(import_module(_HOMES.get(name, "placebits.api")), name)
