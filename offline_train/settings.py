"""Training settings, read from TOML. `configs/default.toml` explains each and holds its default."""

import reprlib
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from stream.core.errors import InputError
from stream.core.toml_file import read_toml
from stream.lastdpm.options import MAX_LEVELS, MAX_PARTS, Optics, Sampling, check_density

# Inside the package in a wheel, and beside it in a checkout.
_CONFIGS = next(p / "configs" for p in Path(__file__).parents if (p / "configs").is_dir())

_UNKNOWN = "extra_forbidden", "unexpected_keyword_argument"

LimbMethod = Literal["motion", "paper", "random"]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class EvidenceSettings(_Section):
    networks: Literal[0, 2, 3, 4, 5, 6, 7, 8]
    hidden: Annotated[int, Field(ge=16, le=512, multiple_of=16)]
    look_ahead: Annotated[float, Field(ge=0, le=0.4)]
    effort: Annotated[float, Field(gt=0, le=100)]
    mirror: bool
    eagerness: Annotated[float, Field(ge=-5, le=5)]


class SvmSettings(_Section):
    solver: Literal["subgradient", "cutting_plane"]
    rounds: Annotated[int, Field(ge=0, le=100)]
    passes: Annotated[int, Field(ge=1, le=200)]
    cost: Annotated[float, Field(gt=0)]
    activity_loss: Annotated[float, Field(ge=0)]
    action_loss: Annotated[float, Field(ge=0)]


class PoseSettings(_Section):
    rate: Annotated[float, Field(ge=5, le=60)]
    poselets: Annotated[int, Field(ge=2, le=400)]
    motion_components: Annotated[int, Field(ge=0, le=49)]
    joint_flow: Annotated[bool, Field(exclude=True)]  # the model itself says whether it was used
    garbage: Annotated[float, Field(ge=0, le=0.9)]
    modes: Annotated[int, Field(ge=1, le=8)]
    phases: Annotated[int, Field(ge=1, le=8)]
    limbs: LimbMethod
    order: bool
    clusters: bool
    strict: bool
    evidence: EvidenceSettings
    svm: SvmSettings


class DetectorSettings(_Section):
    levels: Annotated[int, Field(ge=1, le=MAX_LEVELS)]
    parts: Annotated[int, Field(ge=0, le=MAX_PARTS)]
    subparts: bool
    rounds: Annotated[int, Field(ge=1, le=20)]
    cost: Annotated[float, Field(gt=0)]
    sharing: Annotated[float, Field(ge=0, lt=1)]
    rivals: Annotated[float, Field(ge=0, le=1)]
    box_regression: bool


class VideoSettings(_Section):
    optics: Optics
    sampling: Sampling
    components: Annotated[int, Field(ge=2, le=96)]
    words: Annotated[int, Field(ge=2, le=400)]
    shared_compositions: Annotated[int, Field(ge=0, le=400)]
    class_compositions: Annotated[int, Field(ge=0, le=100)]
    gaussians: Annotated[int, Field(ge=0, le=256)]
    embedding: Annotated[int, Field(ge=0, le=64)]
    hidden: Annotated[int, Field(ge=0, le=512)]
    mirror: bool
    detector: DetectorSettings

    def model_post_init(self, context: Any) -> None:
        check_density(self.optics, self.sampling)


class Settings(_Section):
    pose: PoseSettings
    video: VideoSettings


def load_settings(config: str | Path | None = None, **changes: Any) -> Settings:
    """The defaults, changed by the file `config` and then by `changes`, which nest as it does.

    The name of a file in `configs/`, such as "paper", is found wherever the package is installed.
    """
    values = read_toml(_CONFIGS / "default.toml")
    if config is not None:
        named = _CONFIGS / f"{Path(config).name}.toml"
        is_named = named.is_file() and not Path(config).is_file()
        values = _merged(values, read_toml(named if is_named else Path(config)))
    try:
        return Settings.model_validate(_merged(values, changes))
    except ValidationError as error:
        first = error.errors()[0]
        problem = "No such setting" if first["type"] in _UNKNOWN else first["msg"]
        setting = (
            f"{repr('.'.join(map(str, first['loc'])))[1:-1]:.80} = {reprlib.repr(first['input'])}"
        )
        raise InputError(
            f"{config or 'settings'}: {setting}: {problem}; see configs/default.toml"
        ) from error


def _merged(base: Any, changes: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(changes, dict)):
        return changes
    return base | {key: _merged(base.get(key), value) for key, value in changes.items()}
