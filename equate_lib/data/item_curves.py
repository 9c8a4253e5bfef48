"""The chance of each category of an item, for every format that the library models.

An item of m + 1 categories has m steps, and step k has the logit z_k = 1.7 a (theta - b_k).

    One step (Birnbaum, 1968)        P_1 = c + (1 - c) / (1 + exp(-z_1))
    Partial credit (Muraki, 1992)    P_k is proportional to exp(z_1 + ... + z_k)
    Graded (Samejima, 1969)          P_k + ... + P_m = 1 / (1 + exp(-z_k))
"""

from collections.abc import Iterator

import numpy as np
from scipy.special import expit, softmax

from equate_lib._util.arrays import Array


def category_chances(logits: Array, c: Array, *, graded: bool) -> Array:
    """Chances (n, m + 1, Q) of n items of one format, from their logits (n, m, Q) and c (n,)."""
    if logits.shape[1] == 1:
        chances, odds = (
            np.empty((len(logits), 2, logits.shape[-1])),
            np.exp(logits[:, 0].clip(max=400)),
        )
        np.add(odds, c[:, None], out=chances[:, 1])
        odds += 1
        chances[:, 1] /= odds
        np.divide(1 - c[:, None], odds, out=chances[:, 0])
        return chances
    edge = np.ones_like(logits[:, :1])
    if not graded:
        return softmax(np.concatenate([0 * edge, logits.cumsum(axis=1)], axis=1), axis=1)
    # A difference of two logistic curves, as a product that keeps its digits in both tails.
    reaches = np.concatenate([edge, expit(logits)], axis=1)
    stops = np.concatenate([expit(-logits), edge], axis=1)
    apart = np.concatenate([edge, -np.expm1(np.diff(logits, axis=1).clip(max=0)), edge], axis=1)
    return reaches * stops * apart


def formats(steps: Array, graded: Array) -> Iterator[tuple[Array, int, bool]]:
    """The positions of the items of each format, with their number of steps and whether graded."""
    kinds = 2 * steps + (graded & (steps > 1))
    for kind in np.unique(kinds).tolist():
        yield np.flatnonzero(kinds == kind), kind // 2, bool(kind % 2)
