"""One-against-all least-squares SVMs on bags. In the dual, leaving examples out costs one solve."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from scipy.linalg import solve
from sklearn.cluster import AgglomerativeClustering

from offline_train.held_out import Guess
from offline_train.video.bags import NOTHING, Example
from offline_train.video.takes import FOLDS, Take
from stream.core.arrays import Flags, Floats
from stream.lastdpm.judge import SKETCH, sketch

_RIDGE = 0.1
_PROTOTYPES = 16
_MOST_EXAMPLES = 8000  # the kernel matrix grows with their square
_MOST_MERGED = 500  # of one class, since clustering grows with the square too
_MIRROR_LOSS = 0.25  # of one class's held-out margin


class Classifier:
    def __init__(self, examples: Sequence[Example], classes: int, size: int) -> None:
        examples = examples[:: len(examples) // _MOST_EXAMPLES + 1]
        self._vectors = np.array([each.vector for each in examples], np.float32).reshape(-1, size)
        self._kernel = self._vectors @ self._vectors.T
        self.labels = np.array([each.label for each in examples], np.intp)
        self._takes = [each.take for each in examples]
        self.folds = np.array([each.take.fold for each in examples], np.intp)
        self.original = np.array([not each.take.mirrored for each in examples], np.bool_)
        self._targets = (self.labels[:, None] == np.arange(classes)).astype(np.float32)

    def weights(self, used: Flags) -> Floats:
        """(classes, vector size), learned from the examples that are `used`."""
        return np.asarray(self._duals(used).T @ self._vectors)

    def prototypes(self, used: Flags) -> Floats:
        """(classes, n, SKETCH): each class's examples, merged where there are too many."""
        prototypes = np.zeros((self._targets.shape[1], _PROTOTYPES, SKETCH), np.float32)
        for label, own in enumerate(prototypes):
            rows = np.flatnonzero(used & (self.labels == label))
            sketches = sketch(self._vectors[rows[:: len(rows) // _MOST_MERGED + 1]])
            groups = np.arange(len(sketches))
            if len(sketches) > _PROTOTYPES:
                groups = AgglomerativeClustering(_PROTOTYPES).fit_predict(sketches)
            np.add.at(own, groups, sketches)
        return np.asarray(prototypes / (np.linalg.norm(prototypes, axis=2, keepdims=True) + 1e-9))

    def held_out(self, used: Flags) -> Floats:
        """(examples, classes): the margins that each example gets from the other folds."""
        margins = np.zeros_like(self._targets)
        for fold in range(FOLDS):
            here = self.folds == fold
            margins[here] = self._kernel[here] @ self._duals(used & ~here)
        return np.asarray(margins)

    def outcomes(self, used: Flags) -> list[Guess]:
        """For each action of each take, its name and that of the class that wins when held out."""
        margins = self.held_out(used)
        rows: dict[tuple[Take, int], list[int]] = defaultdict(list)
        for row in np.flatnonzero(self.original & (self.labels != NOTHING)).tolist():
            rows[self._takes[row], self.labels[row]].append(row)
        means = ((take, label, margins[own].mean(axis=0)) for (take, label), own in rows.items())
        return [
            (take.actions[label], take.actions[int(mean.argmax())] if mean.max() > 0 else None)
            for take, label, mean in means
        ]

    def mirror_confuses(self) -> bool:
        """Whether some class is the mirror image of another, as a swipe to the left is."""
        margins = self.held_out(self.original)
        for label in set(self.labels) - {NOTHING}:
            own = self.labels == label
            plain, turned = margins[own & self.original], margins[own & ~self.original]
            if len(plain) and len(turned):
                rival = (turned.mean(axis=0) - plain.mean(axis=0)).argmax()
                lead = [(each[:, label] - each[:, rival]).mean() for each in (plain, turned)]
                if lead[0] > _MIRROR_LOSS and lead[1] < -_MIRROR_LOSS:
                    return True
        return False

    def _duals(self, used: Flags) -> Floats:
        duals, kernel = np.zeros_like(self._targets), self._kernel[np.ix_(used, used)]
        kernel[np.diag_indices_from(kernel)] += _RIDGE
        duals[used] = solve(kernel, self._targets[used], assume_a="pos", check_finite=False)
        return np.asarray(duals)
