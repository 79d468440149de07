"""What all events about one person have in common, and the checks on it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from stream.core.errors import InputError
from stream.hierarchy.model import PoseModel


@dataclass(frozen=True, slots=True)
class Context:
    model: PoseModel
    source: str
    person: int
    min_score: float
    ids: Iterator[int]

    def stamp(self, now: float, score: float) -> dict[str, Any]:
        """The fields that every event has."""
        common = {"source": self.source, "model": self.model.name, "person": self.person}
        return common | {"time": now, "score": round(score, 3)}


def check_options(models: Sequence[object], min_score: float) -> None:
    if not (models and all(getattr(model, "kind", None) in ("pose", "video") for model in models)):
        raise InputError("give one or more models, as stream.load_model(path) returns them")
    if not 0 <= min_score <= 1:
        raise InputError(f"the minimum score is a probability from 0 to 1, not {min_score}")


def check_dimensions(models: Iterable[PoseModel], dimensions: int, source: str) -> None:
    """A 2D model takes 3D poses by leaving out z, but nothing can stand in for a missing z."""
    for model in models:
        if model.dimensions > dimensions:
            raise InputError(
                f"{source or 'frame'}: the poses are 2D, but the model {model.name} was trained "
                "on 3D; give poses with z, or train a model on 2D poses"
            )
