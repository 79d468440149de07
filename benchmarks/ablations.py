"""What each part of the model is worth on test rows, and which inner solver is quicker.

uv run python -m benchmarks.ablations DATA [VARIANT...]

Parts are never given. The networks get 0.4 of their usual updates, to save time.
"""

import sys
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from offline_train import evaluate, load_dataset, load_settings, train
from offline_train.pose.ensemble import fit_networks
from offline_train.pose.lessons import held_out_lessons
from offline_train.pose.material import prepare
from offline_train.pose.svm import SOLVERS, Problem
from offline_train.pose.trainer import count_model
from offline_train.progress import silent

SETS = ("jhmdb14_poses", "composed", "precog")
EFFORT = {"effort": 0.4}
VARIANTS: dict[str, tuple[str | None, dict[str, Any]]] = {
    "paper": ("paper", {}),
    "paper, no garbage collector": ("paper", {"garbage": 0}),
    "paper, one actionlet an action": ("paper", {"modes": 1}),
    "paper, random limbs": ("paper", {"limbs": "random"}),
    "paper, limbs by motion": ("paper", {"limbs": "motion"}),
    "default": (None, {}),
    "no garbage collector": (None, {"garbage": 0}),
    "one actionlet an action": (None, {"modes": 1}),
    "random limbs": (None, {"limbs": "random"}),
    "limbs as in the paper": (None, {"limbs": "paper"}),
    "no learned evidence": (None, {"evidence": {"networks": 0}}),
    "one phase": (None, {"phases": 1}),
    "no order term": (None, {"order": False}),
    "no mirror images": (None, {"evidence": EFFORT | {"mirror": False}}),
    "no latent SVM": (None, {"svm": {"rounds": 0}}),
}


def ablate(data: Path, variants: Iterable[str]) -> None:
    sides = [[load_dataset(data / name, side) for side in ("train", "test")] for name in SETS]
    print("variant", *(f"{name}: accuracy, F1, parts" for name in SETS), sep=" | ")
    for variant in variants:
        config, changes = VARIANTS[variant]
        settings, cells = load_settings(config, pose={"evidence": EFFORT} | changes), []
        for training, test in sides:
            scores = evaluate(test, train(training, settings, ignore_parts=True))
            cells.append(f"{100 * (scores.accuracy or 0):.1f}")
            if events := scores.events:
                cells += f"{events.f1:.3f}", f"{100 * (events.parts_right or 0):.1f}"
        print(variant, *cells, sep=" | ", flush=True)


def race_solvers(dataset: Path) -> None:
    """The objective of the first convex problem, which falls as a solver converges."""
    settings, rng = load_settings(pose={"evidence": EFFORT}).pose, np.random.default_rng(0)
    material = prepare(load_dataset(dataset, "train"), settings, False, rng)
    networks = fit_networks(material, settings.evidence, rng, silent(""))
    model = count_model(material, networks, settings, rng)
    lessons = held_out_lessons(model, material.takes, rng)
    problem = Problem(model, lessons, settings.svm)
    problem.relabel(problem.origin)
    for name, solve in SOLVERS.items():
        for passes in (0, 1, 3, 10, 20):
            began = time.perf_counter()
            u = solve(problem, problem.origin, passes, rng)
            seconds = time.perf_counter() - began
            slope, offset = problem.plane(u, np.arange(len(problem.lengths)))
            objective = u @ u / 2 + slope @ u + offset
            print(f"{name}, {passes} passes: {objective:.2f} in {seconds:.1f} s", flush=True)


if __name__ == "__main__":
    data, *chosen = sys.argv[1:]
    if not chosen:
        with threadpool_limits(1):
            race_solvers(Path(data, "composed"))
    ablate(Path(data), chosen or VARIANTS)
