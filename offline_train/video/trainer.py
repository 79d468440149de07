"""The video model's training, stage by stage. docs/video-detector.md explains the stages."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from offline_train.clip import Clip
from offline_train.held_out import Guess
from offline_train.parallel import each
from offline_train.progress import Progress
from offline_train.settings import VideoSettings
from offline_train.video import coding
from offline_train.video.bags import gather_bags
from offline_train.video.boxes import fit_boxes, plain_boxes
from offline_train.video.calibration import PRIOR, calibrate
from offline_train.video.classifier import Classifier
from offline_train.video.features import extract_footage
from offline_train.video.footage import trim_cache
from offline_train.video.grammar import learn_layers
from offline_train.video.latent_svm import learn_filters
from offline_train.video.mining import EXAMPLES_PER_SLICE
from offline_train.video.scenes import Scene, learn_embedding
from offline_train.video.takes import Take, cut_takes, within_budget
from stream.core.arrays import Floats
from stream.core.errors import InputError
from stream.lastdpm.deformable import Layout
from stream.lastdpm.judge import Judge
from stream.lastdpm.model import VideoModel
from stream.lastdpm.storage import MAX_TYPES, in_bytes
from stream.lastdpm.vocabulary import Vocabulary

_MOST_SLICES = 4000  # that the filters learn from
_EXAMPLE_BYTES = 600 << 20


def train_video(
    clips: Sequence[Clip], settings: VideoSettings, *, seed: int, progress: Progress
) -> tuple[VideoModel, list[Guess]]:
    """The model, and what its classifier made of held-out actors."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # the iterations are few on purpose
        return _train(_load_takes(clips, settings, progress), settings, seed % 2**31, progress)


def _load_takes(clips: Sequence[Clip], settings: VideoSettings, progress: Progress) -> list[Take]:
    actions = sorted({label for clip in clips for label in clip.labels()})
    if not actions:
        raise InputError("the training videos have no actions; label some")
    shared = settings.words + settings.shared_compositions
    if shared + len(actions) * settings.class_compositions > MAX_TYPES:
        raise InputError(
            f"{len(actions)} actions would pass the limit of {MAX_TYPES:,} words and compositions; "
            f"set class_compositions to {(MAX_TYPES - shared) // len(actions)} or less"
        )
    footage = extract_footage(clips, settings, progress("Following points"))
    trim_cache({one.file for one in footage})
    takes = cut_takes(clips, footage, actions)
    _check_shown(actions, {k for take in takes if take.run.tracks for k in take.labels()})
    return takes + [replace(take, mirrored=True) for take in takes if settings.mirror]


def _check_shown(actions: Sequence[str], shown: set[int]) -> None:
    if still := [label for action, label in enumerate(actions) if action not in shown]:
        raise InputError(
            f"nothing moves in the videos of {', '.join(map(repr, still))}; give clips of half a "
            "second or more in which somebody acts, or drop the label with --map"
        )


def _train(
    takes: list[Take], settings: VideoSettings, seed: int, progress: Progress
) -> tuple[VideoModel, list[Guess]]:
    actions = tuple(takes[0].actions)
    activities = tuple(sorted({take.clip.activity for take in takes if take.clip.activity}))

    tick = progress("Learning words")
    sample = coding.draw_sample(takes, seed, tick, 0.5)
    book = coding.learn_codebook(sample, settings.components, settings.words, seed)
    reduced = book.reduce(sample.tracks)
    mixture, scenery = coding.learn_gaussians(sample, reduced, settings.gaussians, seed, tick, 0.5)
    counts = settings.shared_compositions, settings.class_compositions
    layers, owners = learn_layers(takes, book, *counts, progress("Learning compositions"))
    types = settings.words + sum(len(layer.centre) for layer in layers)
    unembedded = np.zeros((types, 0), np.float32)
    learn_networks = partial(coding.learn_networks, sample, reduced, settings.hidden, seed)
    del sample, reduced
    network, held_out = learn_networks(settings.mirror, progress("Learning votes"))
    vocabulary = Vocabulary(book, mixture, network, layers, unembedded)

    unseen = [vocabulary._replace(network=each) for each in held_out]
    tick = progress("Learning classifiers")
    clips, actors = gather_bags(takes, unseen, scenery, activities, tick)
    _check_shown(actions, {example.label for example in actors})
    embedding, fine = learn_embedding(actors, vocabulary.layer_bounds, settings.embedding)
    of_actions = Classifier(actors, len(actions), vocabulary.vector_size)
    of_activities = Classifier(clips, len(activities), vocabulary.vector_size + scenery.vector_size)
    del clips, actors
    mirror = settings.mirror and not (
        of_actions.mirror_confuses() or of_activities.mirror_confuses()
    )
    takes = [take for take in takes if mirror or not take.mirrored]
    activity_weights, activity_floor = _fit_activities(of_activities, mirror)
    if mirror != settings.mirror:
        network, held_out = learn_networks(mirror, progress("Learning votes without mirrors"))
    del of_activities, learn_networks

    vocabulary = vocabulary._replace(network=network, embedding=embedding)
    detector = settings.detector
    plain = 1 + network.output.shape[1]
    shape = detector.parts, detector.subparts, detector.levels
    layout = Layout(plain + embedding.shape[1], plain + fine, *shape)
    budget = min(_MOST_SLICES, _EXAMPLE_BYTES // (4 * layout.size * EXAMPLES_PER_SLICE))

    def stage(take: Take) -> Scene:
        return Scene.of(take, vocabulary._replace(network=held_out[take.fold]))

    scenes = list(each(stage, within_budget(takes, budget), progress("Coding slices")))
    boxes = plain_boxes(scenes, len(actions), layout.levels)
    filters = learn_filters(scenes, layout, boxes, detector, seed, progress("Learning filters"))
    if detector.box_regression:
        boxes = fit_boxes(scenes, filters, boxes, progress("Fitting boxes"))
    del scenes

    used = of_actions.original | mirror
    model = VideoModel(
        actions=actions,
        activities=activities,
        optics=settings.optics,
        sampling=settings.sampling,
        vocabulary=vocabulary,
        owners=owners,
        filters=filters,
        boxes=boxes,
        judge=Judge(*map(_as_stored, (of_actions.weights(used), of_actions.prototypes(used)))),
        scenery=scenery,
        activity_weights=activity_weights,
        activity_floor=activity_floor,
        calibration=PRIOR,
    )
    trials = within_budget([take for take in takes if not take.mirrored], _MOST_SLICES)
    calibration = calibrate(model, trials, held_out, of_actions, used, progress("Calibrating"))
    return replace(model, calibration=calibration), of_actions.outcomes(used)


def _fit_activities(classifier: Classifier, mirror: bool) -> tuple[Floats, Floats]:
    """The weights, and a floor that held-out clips with the right label hardly ever fall under."""
    used = classifier.original | mirror
    pairs = zip(classifier.held_out(used), classifier.labels, strict=True)
    right = [margins.max() for margins, label in pairs if margins.argmax() == label]
    floor = 0.7 * np.percentile(right, 2) if right else 0.0
    return _as_stored(classifier.weights(used)), np.array([min(floor, 0.3)], np.float32)


def _as_stored(rows: Floats) -> Floats:
    values, units = in_bytes(rows)
    return values * units
