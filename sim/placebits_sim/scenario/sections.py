"""What every part of a scenario has in common: strict keys, paths, and errors with their lines."""

import glob
import os
import re
from enum import Enum
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self, get_args, get_origin

import yaml
from pydantic import (
    BaseModel,
    ConfigDict,
    ValidationError,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    field_validator,
    model_validator,
)
from pydantic_core import ErrorDetails

import placebits_scenarios
from placebits_core.errors import PlacebitsError, unknown_name
from placebits_core.inputs.paths import Locator
from placebits_sim.scenario.document import Argument, Document, keyword

SHIPPED = Path(placebits_scenarios.__file__).parent
UNIT_SUFFIX = r"_(bytes_per_s|m_per_s|s|m|w|hz|mah|v|bytes)$"
MAX_BASES = 8
CLUTTER = ("thumbs.db", "desktop.ini")  # Windows leaves these in folders


class BadKeyError(ValueError):
    """A fault that a section finds in one of its keys, so that the error can give that line."""

    def __init__(self, message: object, *keys: str | int) -> None:
        super().__init__(str(message))
        self.keys = keys


class Section(BaseModel):
    """A field is named with its unit, as `tail_s`. Its key is not, since its value says: `tail`."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        alias_generator=lambda name: re.sub(UNIT_SUFFIX, "", name),
        serialize_by_alias=True,
        coerce_numbers_to_str=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        defer_build=True,
    )

    @classmethod
    def from_document(cls, document: Document, folder: Path, bases: int = 0) -> Self:
        """Paths in the document are relative to `folder`."""
        try:
            return cls.model_validate(document.values, context={"folder": folder, "bases": bases})
        except ValidationError as error:
            raise PlacebitsError(_in_words(error.errors()[0], document)) from None

    def written(self) -> dict[str, Any]:
        """As a file would have it, with every default and profile spelt out."""
        return self.model_dump(mode="json")

    def as_yaml(self) -> str:
        return yaml.safe_dump(self.written(), sort_keys=False, allow_unicode=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, written: Any, info: ValidationInfo) -> Any:
        values = cls._expanded({} if written is None else written, info)
        known = [str(field.alias) for field in cls.model_fields.values()]
        for key in values if isinstance(values, dict) else ():
            if key not in known:
                raise BadKeyError(unknown_name("key", key, known), key)
        return values

    @field_validator("*", mode="before")
    @classmethod
    def _choice_in_any_spelling(cls, written: Any, info: ValidationInfo) -> Any:
        kind: Any = cls.model_fields[str(info.field_name)].annotation
        is_enum = isinstance(kind, type) and issubclass(kind, Enum)
        choices = get_args(kind) if get_origin(kind) is Literal else kind if is_enum else ()
        return next((c for c in choices if keyword(c) == keyword(str(written))), written)

    @classmethod
    def _expanded(cls, written: Any, info: ValidationInfo) -> Any:
        return written


class Profile(Section):
    """Given as a shipped name, a YAML file, or keys, which may change those of a `base`."""

    shelf: ClassVar[str]  # the folder of shipped ones

    source: str = ""
    """Where the figures come from."""

    @classmethod
    def shipped(cls) -> list[str]:
        return sorted(path.stem for path in (SHIPPED / cls.shelf).glob("*.yaml"))

    @classmethod
    def load(cls, name: str | Path, folder: Path = Path(), bases: int = 0) -> Self:
        path = _located(name, folder)
        if str(name).lower() in cls.shipped():
            path = SHIPPED / cls.shelf / f"{str(name).lower()}.yaml"
        elif not path.is_file():
            if path.suffix or not cls.shipped():
                raise PlacebitsError(f"There is no file {path}. Check the path.")
            raise unknown_name(cls.shelf.removesuffix("s"), str(name), cls.shipped())
        if bases > MAX_BASES:
            raise PlacebitsError(f"Profiles are based on each other over {MAX_BASES} deep.")
        return cls.from_document(Document.read(path), path.parent, bases + 1)

    @classmethod
    def _expanded(cls, written: Any, info: ValidationInfo) -> Any:
        changes = {"base": written} if isinstance(written, str) else written
        if not isinstance(changes, dict) or "base" not in changes:
            return changes
        name, bases = changes["base"], (info.context or {}).get("bases", 0)
        try:
            base = cls.load(str(name), _folder_of(name, info), bases)
        except PlacebitsError as error:
            raise BadKeyError(error) from None
        return _merged(base.written(), changes)


def _merged(base: Any, changes: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(changes, dict)):
        return changes
    return base | {
        key: value if _has_base(value) else _merged(base.get(key), value)
        for key, value in changes.items()
        if key != "base"
    }


def _has_base(value: Any) -> bool:
    return isinstance(value, dict) and "base" in value


def _folder_of(written: object, info: ValidationInfo) -> Path:
    """What a path is relative to."""
    return info.context["folder"] if info.context and not isinstance(written, Argument) else Path()


def _located(written: str | Path, folder: Path) -> Path:
    return Path(Locator(folder.resolve()).locate(str(written)))


def _existing(written: Any, as_path: ValidatorFunctionWrapHandler, info: ValidationInfo) -> Path:
    path: Path = as_path(written)
    if not info.context:  # a stored scenario still opens once its files have gone
        return path
    found = _located(path, _folder_of(written, info)).resolve()
    if not found.exists():
        start = "current folder" if isinstance(written, Argument) else "file that has it"
        raise ValueError(f"There is no {found}. The path is relative to the {start}.")
    return found


def _manifest(written: Any, as_path: ValidatorFunctionWrapHandler, info: ValidationInfo) -> Path:
    # Imported late, since listing the scenarios needs no tables.
    from placebits_core.inputs.generated_collection import GeneratedCollection

    path: Path = as_path(written)
    return path if GeneratedCollection.named(path) else _existing(written, as_path, info)


def _matching(written: Any, as_paths: ValidatorFunctionWrapHandler, info: ValidationInfo) -> Any:
    listed = [written] if isinstance(written, str) else written
    patterns = as_paths(listed)
    if not info.context:
        return patterns
    return [
        file
        for text, pattern in zip(listed, patterns, strict=True)
        for file in _files(_folder_of(text, info).resolve(), pattern)
    ]


def _files(folder: Path, pattern: Path) -> list[Path]:
    """A file, a folder's files, or those that match a pattern, whose name is in any case."""
    if (path := _located(pattern, folder)).is_file():
        return [path.resolve()]
    if path.is_dir():
        folder, pattern = path, Path("*")
    # Path.expanduser raises on an unknown ~user.
    pattern = Path(os.path.expanduser(str(pattern).replace("\\", "/")))  # noqa: PTH111
    # Devices write WALK.GPX, which *.gpx must not pass over.
    name = re.sub(
        r"(\[.*?\])|[a-zA-Z]", lambda m: m[1] or f"[{m[0]}{m[0].swapcase()}]", pattern.name
    )
    names = glob.glob(str(pattern.parent / name), root_dir=folder, recursive=True)  # noqa: PTH207
    found = (path for path in map(folder.joinpath, names) if path.name.lower() not in CLUTTER)
    if not (files := sorted(path.resolve() for path in found if path.is_file())):
        raise ValueError(f"No file matches {folder / pattern}. Give files, as in walks/*.gpx.")
    return files


ExistingPath = Annotated[Path, WrapValidator(_existing)]
Manifest = Annotated[Path, WrapValidator(_manifest)]
Files = Annotated[list[Path], WrapValidator(_matching, json_schema_input_type=list[str] | str)]


def _in_words(error: ErrorDetails, document: Document) -> str:
    keys, cause = error["loc"], error.get("ctx", {}).get("error")
    if isinstance(cause, BadKeyError):
        keys += cause.keys
    if error["input"] is None:
        message = "this key has no value. Give one, or delete the line."
    elif cause:
        message = str(cause)
    elif error["type"] == "missing":
        message = "this key is required. Add it."
    elif error["type"] == "list_type":
        message = "expected a list. Start each of its items with '- '."
    elif error["type"] == "model_type":
        message = f"expected keys and values, not {error['input']!r:.60}."
    else:
        message = f"{error['msg'].replace('Input', 'this', 1)}, not {error['input']!r:.60}."
    name = ".".join(str(key) for key in keys if key != "[key]")
    return ": ".join(filter(None, [document.origin(keys), name, message]))
