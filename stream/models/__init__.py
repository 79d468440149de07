"""Loading and saving models of either kind. The bundled ones lie here, with their cards.

A kind's code is imported when a model of it is met, so that pose models never load OpenCV.
"""

from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from stream.core.model_file import (
    MALFORMED,
    Stored,
    damaged,
    read_model_file,
    require,
    write_model_file,
)

if TYPE_CHECKING:
    from stream.hierarchy.model import PoseModel
    from stream.lastdpm.model import VideoModel

Model: TypeAlias = "PoseModel | VideoModel"
BUNDLED = "pose", "video"
MAX_LABELS = 200  # of actions, and of activities


def load_model(path: str | Path) -> Model:
    """Read a model file, or the bundled "pose" or "video". Events name it by its file's stem."""
    path = Path(path)
    if str(path) in BUNDLED and not path.is_file():
        path = Path(__file__).with_name(f"{path}.model")
    stored = read_model_file(path)
    try:
        _check_words(stored)
        if stored.header["kind"] == "video":
            from stream.lastdpm.storage import unpack as unpack_video

            return unpack_video(path.stem, stored)
        from stream.hierarchy.storage import unpack

        return unpack(path.stem, stored)
    except MALFORMED as error:
        raise damaged(path, error) from error


def save_model(model: Model, path: str | Path) -> None:
    """Write `model` to one file, atomically. Only another model is ever replaced."""
    if model.kind == "video":
        from stream.lastdpm.storage import pack as pack_video

        write_model_file(Path(path), pack_video(model))
    else:
        from stream.hierarchy.storage import pack

        write_model_file(Path(path), pack(model))


def _check_words(stored: Stored) -> None:
    """What both kinds hold that is printed, or that commands look up."""
    actions, activities = stored.header["actions"], stored.header["activities"]
    named = [name for name in activities if name is not None]
    for names, listed in ((actions, actions), (named, activities)):
        require("labels", type(listed) is list and len(listed) <= MAX_LABELS)
        require("labels", all(type(name) is str and name.encode() for name in names))
        require("labels", len(set(names)) == len(names))
    provenance = stored.header["provenance"]
    require("provenance", type(provenance) is dict and type(provenance.get("split", "")) is str)
    require("provenance", type(provenance.get("datasets", [])) is list)
