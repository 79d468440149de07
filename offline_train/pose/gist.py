"""What a recording's gist (see `stream.hierarchy.gist`) says of its activity: ridge regression."""

from collections.abc import Iterator

import numpy as np
from sklearn.linear_model import Ridge

from offline_train.pose.material import Material
from offline_train.pose.takes import IGNORED
from offline_train.pose.variation import reshape, retime, spoil
from stream.core.arrays import Floats
from stream.hierarchy.descriptor import LIMBS, Describer
from stream.hierarchy.evidence import Networks
from stream.hierarchy.gist import gist, gist_size, sample

_EXAMPLES, _MOST_COPIES = 2000, 6  # takes are varied until there are about so many
_PENALTY = 0.5  # in units of the gists' total variance
_SAY = 5.0  # nats for each step of a usual recording, where the gist is sure


def fit_gist(material: Material, networks: Networks, rng: np.random.Generator) -> Floats | None:
    """(M, gist_size + 1, activities): each network's weights, and then a row of biases."""
    names = material.activities
    if len(names) < 2 or None in names or not len(networks.encode):
        return None
    # Into one array: small ones, kept among the large temporaries, would fragment the heap.
    members, *_, hidden = networks.encode.shape
    rows = np.fromiter(
        ((gist(features, networks), activity) for features, activity in _examples(material, rng)),
        [("gist", np.float32, (members, gist_size(hidden))), ("activity", np.int32)],
    )
    wanted = np.eye(len(names), dtype=np.float32)[rows["activity"]] * (_SAY / members)
    weights = []
    for x in rows["gist"].swapaxes(0, 1):
        ridge = Ridge(_PENALTY * float(x.var(axis=0).sum()) + 1e-3).fit(x, wanted)
        weights.append(np.vstack([ridge.coef_.T, ridge.intercept_]))
    return np.array(weights, np.float32)


def _examples(material: Material, rng: np.random.Generator) -> Iterator[tuple[Floats, int]]:
    """Each take that has an activity, then varied copies, of which every other is mirrored."""
    takes, clock = [take for take in material.takes if take.activity], material.clock
    # Only actions have known mirror images.
    twins = material.twins if material.activities == material.actions else None
    for copy in range(np.clip(_EXAMPLES // len(takes), 2, _MOST_COPIES)):
        for take in takes:
            if copy:
                take = spoil(reshape(retime(take, clock, rng), clock, rng), clock, rng)
            describe = Describer(clock.rate, clock.dimensions, clock.flow_axes)
            features, activity = sample(describe, take.poses, take.flow), take.activity - 1
            if copy % 2 and twins is not None and twins[activity] != IGNORED:
                features, activity = features[:, np.arange(LIMBS) ^ 1], twins[activity]
            yield features, activity
