"""Optional dependencies, asked for before any work starts."""

from importlib.util import find_spec

from placebits_core.errors import PlacebitsError

MODULES = {
    "cluster": ("distributed",),
    "neural": ("huggingface_hub", "onnx", "onnxruntime", "safetensors"),
    "sfm": ("pycolmap",),
}


def has_extra(extra: str) -> bool:
    return all(map(find_spec, MODULES[extra]))


def require_extra(extra: str, purpose: str) -> None:
    if not has_extra(extra):
        raise PlacebitsError(
            f"{purpose} needs the extra {extra!r}. In the placebits folder, run: "
            f'pip install ".[{extra}]"'
        )
