"""The stages of training a pose model, in order."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from offline_train.filming import flow_for_training
from offline_train.held_out import Guess
from offline_train.parallel import each
from offline_train.pose.actionlets import find_actionlets
from offline_train.pose.activity_bar import set_activity_bar
from offline_train.pose.calibration import calibrate, prior_calibration
from offline_train.pose.ensemble import fit_networks
from offline_train.pose.examples import keep_examples
from offline_train.pose.gist import fit_gist
from offline_train.pose.lessons import held_out_lessons
from offline_train.pose.material import Material, prepare
from offline_train.pose.prior import count_weights, descriptor_projection
from offline_train.pose.svm import fit_svm
from offline_train.progress import Progress
from offline_train.recording import Recording
from offline_train.settings import PoseSettings
from stream.hierarchy.decoder import Energy
from stream.hierarchy.evidence import Networks
from stream.hierarchy.model import PoseModel


def train_pose(
    recordings: Sequence[Recording],
    settings: PoseSettings,
    *,
    ignore_parts: bool,
    seed: int,
    progress: Progress,
) -> tuple[PoseModel, list[Guess]]:
    """The model, and what it made of held-out takes."""
    with_flow = settings.joint_flow and settings.motion_components > 0
    recordings = flow_for_training(recordings, with_flow, progress)
    rng, tick = np.random.default_rng(seed), progress("Finding poselets and limbs")
    material = prepare(recordings, settings, ignore_parts, rng)
    tick(1)
    networks = fit_networks(material, settings.evidence, rng, progress("Learning evidence"))
    # On the core that the stages below mostly leave free.
    fitting = each(partial(fit_gist, material, networks), rng.spawn(1))
    tick = progress("Fitting the latent SVM")
    model = count_model(material, networks, settings, rng)
    lessons = held_out_lessons(model, material.takes, rng)
    model = fit_svm(model, lessons, settings.svm, rng, tick)
    model = set_activity_bar(model, lessons)
    model, outcomes = calibrate(model, lessons, progress("Calibrating scores"))
    if settings.strict and material.is_scant:
        model = replace(model, examples=keep_examples(material, lessons))
    (gist,) = fitting
    model = replace(model, gist=gist)
    return model, outcomes if settings.evidence.networks else []  # only networks hold takes out


def count_model(
    material: Material, networks: Networks, settings: PoseSettings, rng: np.random.Generator
) -> PoseModel:
    """The model before the latent SVM, with weights from counts."""
    takes, clock = material.takes, material.clock
    poselets = [material.codebook.assign(clock.describe(take)[0]) for take in takes]
    graph, actionlets = find_actionlets(material, poselets, settings.modes, rng)
    weights = count_weights(material, poselets, actionlets, graph, settings)
    lengths = [len(take) for take in takes if take.activity] or [len(take) for take in takes]
    return PoseModel(
        actions=material.actions,
        activities=material.activities,
        dimensions=clock.dimensions,
        rate=clock.rate,
        phases=material.phases,
        delay=material.delay,
        window=float(np.median(lengths)) / clock.rate,
        durations=material.durations,
        combinations=material.combinations,
        flow_axes=clock.flow_axes,
        projection=descriptor_projection(material.codebook),
        networks=networks,
        energy=Energy.of(graph, weights),
        calibration=prior_calibration(len(material.actions)),
    )
