"""Constructed faults in real responses: what a leak, a drift or a wrong key does to item scores."""

import numpy as np
from scipy.special import expit, logit

from equate_lib._util.arrays import Array
from equate_lib._util.validators import require_choice, require_number, require_share

# Half of a group; one logit; and one of a four-option item's three distractors.
USUAL_SIZES = {"leak": 0.5, "drift": 1.0, "miskey": 1 / 3}
# Enough bands of ability for a drift to follow the item's curve, with dozens of people in each.
_BANDS = 10


def spoiled(
    scores: Array,
    points: Array,
    ability: Array,
    fault: str,
    size: float | None,
    rng: np.random.Generator,
) -> Array:
    """The scores (N, F) of items worth `points` (F,), after a fault of this size in each.

    `ability` (N,) need only put the people in order.
    """
    require_choice("fault", fault, USUAL_SIZES)
    size = USUAL_SIZES[fault] if size is None else size
    if fault == "drift":
        return _drifted(scores, points, ability, require_number("fault_size", size), rng)
    share = require_share("fault_size", size)
    if fault == "leak":
        in_the_know = rng.random((len(scores), 1)) < share
        return np.where(in_the_know, points, scores)
    chose_the_false_key = (scores < points) & (rng.random(scores.shape) < share)
    return chose_the_false_key * points


def _drifted(
    scores: Array, points: Array, ability: Array, logits: float, rng: np.random.Generator
) -> Array:
    """Turn just enough scores to full marks, or to 0, to move each band's log odds by `logits`."""
    drifted = scores.astype(float)
    for band in np.array_split(np.argsort(ability, kind="stable"), min(_BANDS, len(scores))):
        before = scores[band].mean(axis=0) / points
        after = expit(logit(before) + logits)
        room, end = (1 - before, points) if logits > 0 else (before, 0)
        turned = rng.random(scores[band].shape) * room < np.abs(after - before)
        drifted[band] = np.where(turned, end, scores[band])
    return drifted
