"""A whole live set-up: sources, models and outputs."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar, Literal

from stream.cli.options import MODEL
from stream.core.defaults import LAG, MIN_SCORE
from stream.core.errors import InputError
from stream.core.printable import plain
from stream.core.toml_file import read_toml

_PROBLEMS = {
    "unexpected_keyword_argument": "No such setting here, and general ones go above [[sources]]",
    "tuple_type": "Input should be a list in [brackets]",
}


@dataclass(frozen=True, kw_only=True)
class SourceSetup:
    __pydantic_config__: ClassVar = {"extra": "forbid"}

    source: str
    mirrored: bool = False
    key: Path | None = None


@dataclass(frozen=True, kw_only=True)
class Setup:
    """Each field is the option of `run` with the same name."""

    __pydantic_config__: ClassVar = {"extra": "forbid"}

    sources: tuple[SourceSetup, ...] = ()
    models: tuple[str, ...] = (MODEL,)
    lag: float = LAG
    window: float | None = None
    min_score: float = MIN_SCORE
    speed: float | Literal["max"] | None = None  # by default max, or 1 with `view`
    start: float = 0.0
    loop: bool = False
    view: bool = False
    port: int = 0
    publish: str | None = None
    publish_key: Path | None = None
    record: Path | None = None
    pictures: bool = False


def read_setup(path: Path) -> Setup:
    """A TOML file with the fields of `Setup`. Its paths count from its own folder."""
    from pydantic import TypeAdapter, ValidationError

    values = read_toml(path)
    try:
        if isinstance(sources := values.get("sources"), list):
            values["sources"] = [{"source": s} if isinstance(s, str) else s for s in sources]
        return _placed(TypeAdapter(Setup).validate_python(values), path.parent)
    except RuntimeError:
        raise InputError(f"{path}: a path begins with ~ and no user's name; write it out") from None
    except ValidationError as error:  # its own text would quote the value, password and all
        first = error.errors()[0]
        steps = (each for each in first["loc"] if each != "float")  # a branch of a union
        place = " ".join(str(each + 1 if isinstance(each, int) else each) for each in steps)
        problem = _PROBLEMS.get(first["type"], first["msg"])
        raise InputError(f"{path}: {plain(place):.80}: {problem}; see configs/robot.toml") from None


def _placed(setup: Setup, folder: Path) -> Setup:
    from stream.models import BUNDLED
    from stream.sources.opening import is_file

    def place(path: Path | None) -> Path | None:
        return path and folder / path.expanduser()

    def place_source(each: SourceSetup) -> SourceSetup:
        source = str(place(Path(each.source))) if is_file(each.source) else each.source
        return replace(each, source=source, key=place(each.key))

    return replace(
        setup,
        sources=tuple(map(place_source, setup.sources)),
        models=tuple(m if m in BUNDLED else str(place(Path(m))) for m in setup.models),
        publish_key=place(setup.publish_key),
        record=place(setup.record),
    )
