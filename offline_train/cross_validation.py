"""Cross-validation by subject: everybody is tested once, by a model that has never seen them."""

import logging
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from offline_train.clip import Clip
from offline_train.evaluation import Scores, outcomes_of, score_trials, try_out
from offline_train.filming import anchored
from offline_train.outcomes import Outcome
from offline_train.progress import Progress, silent
from offline_train.settings import Settings, load_settings
from offline_train.subjects import subject_key
from offline_train.training import train
from stream.core.defaults import LAG, MIN_SCORE
from stream.core.errors import InputError
from stream.jobs import spread

FOLDS = 5

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Fold:
    subjects: tuple[str, ...]  # who is held out
    scores: Scores


@dataclass(frozen=True, slots=True)
class CrossValidation:
    pooled: Scores  # over every recording
    folds: tuple[Fold, ...]
    outcomes: tuple[Outcome, ...] = field(repr=False)  # in the order of the recordings

    def to_dict(self) -> dict[str, Any]:
        """The scores as `crossval --json` prints them."""
        folds = [{"subjects": list(each.subjects), **each.scores.to_dict()} for each in self.folds]
        return {**self.pooled.to_dict(), "folds": folds}


def cross_validate(
    recordings: Sequence[Any],
    settings: Settings | None = None,
    *,
    folds: int | None = None,
    ignore_parts: bool = False,
    seed: int = 0,
    lag: float = LAG,
    min_score: float = MIN_SCORE,
    report: str | Path | None = None,
    progress: Progress = silent,
) -> CrossValidation:
    """Train and score once for each fold of `load_dataset`'s recordings or `load_clips`'s clips.

    There are five `folds`, or one for each subject if they are fewer. The other options are
    those of `train` and `evaluate`.
    """
    if not (lag >= 0 and 0 <= min_score <= 1):  # the engine would say so only after training
        raise InputError(
            f"the lag must be 0 seconds or more and the minimum score from 0 to 1, not {lag} and "
            f"{min_score}"
        )
    held_out, settings = deal_subjects(recordings, folds), settings or load_settings()
    _warn_of_lone_labels(recordings, held_out)
    if report is not None:
        from offline_train.report import check_destination, report_on_folds

        check_destination(Path(report))
    sent, files, seconds = recordings, list[Path](), math.inf
    if isinstance(recordings[0], Clip):
        from offline_train.video.features import extract_footage

        sent = [replace(clip, path=clip.path.absolute()) for clip in recordings]
        # Video training fills every core and much memory by itself, so here its folds take turns.
        files, seconds = [clip.path for clip in sent], 0
        extract_footage(sent, settings.video, progress("Following points"))  # once for all
    elif settings.pose.joint_flow and any(each.track.pixels is not None for each in recordings):
        sent, files = anchored(recordings)
    work = partial(_try_fold, sent, settings, ignore_parts, seed, lag, min_score)
    results = spread(work, held_out, progress("Training folds"), seconds=seconds, shared=files)
    trials: dict[int, Any] = {}
    scored = []
    for own, rows in zip(list(results), held_out, strict=True):
        trials |= zip(rows, own, strict=True)
        tested = [recordings[row] for row in rows]
        scored.append(Fold(_subjects(tested), score_trials(tested, own)))
    ordered = [trials[row] for row in range(len(recordings))]
    outcomes = tuple(outcomes_of(recordings, ordered))
    result = CrossValidation(score_trials(recordings, ordered), tuple(scored), outcomes)
    if report is not None:
        report_on_folds(Path(report), result, lag, min_score)
    return result


def deal_subjects(recordings: Sequence[Any], folds: int | None = None) -> list[list[int]]:
    """The indices that each fold holds out: whole subjects, in shares as even as they allow."""
    rows: dict[str, list[int]] = {}
    for index, each in enumerate(recordings):
        if not each.subject:
            raise InputError(
                f"{each.path if isinstance(each, Clip) else each.name}: has no subject, and folds "
                "hold out whole subjects; say who is in it in recordings.csv's column subject"
            )
        rows.setdefault(subject_key(each.subject), []).append(index)
    if len(rows) < 2:
        raise InputError("cross-validation needs two subjects or more; record somebody else too")
    folds = min(FOLDS, len(rows)) if folds is None else folds
    if not 2 <= folds <= len(rows):
        raise InputError(f"{len(rows)} subjects make 2 to {len(rows)} folds, not {folds}")
    dealt: list[list[int]] = [[] for _ in range(folds)]
    for own in sorted(rows.values(), key=len, reverse=True):
        min(dealt, key=len).extend(own)
    return list(map(sorted, dealt))


def _try_fold(
    recordings: Sequence[Any],
    settings: Settings,
    ignore_parts: bool,
    seed: int,
    lag: float,
    min_score: float,
    rows: list[int],
) -> list[Any]:
    tested = [recordings[row] for row in rows]
    others = [recordings[row] for row in sorted(set(range(len(recordings))).difference(rows))]
    try:
        model = train(others, settings, ignore_parts=ignore_parts, seed=seed)
    except InputError as error:
        raise InputError(f"without the subjects {', '.join(_subjects(tested))}: {error}") from None
    return try_out(tested, model, lag, min_score, silent("Evaluating"))


def _subjects(recordings: Sequence[Any]) -> tuple[str, ...]:
    return tuple({subject_key(each.subject): each.subject for each in recordings}.values())


def _warn_of_lone_labels(recordings: Sequence[Any], held_out: list[list[int]]) -> None:
    shown = (
        {label for row in rows for label in (*recordings[row].labels(), recordings[row].activity)}
        for rows in held_out
    )
    homes = Counter(label for labels in shown for label in labels if label)
    if lone := sorted(label for label, folds in homes.items() if folds == 1):
        log.warning(
            "only one fold's subjects show %s, so its model cannot know them and they count as "
            "errors; record them with somebody else too",
            ", ".join(map(repr, lone)),
        )
