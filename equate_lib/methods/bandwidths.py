"""The `bandwidth` option of the kernel methods (von Davier, Holland and Thayer, 2004)."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from equate_lib._util.arrays import Array
from equate_lib._util.validators import is_number, refusal
from equate_lib.methods.continuous import Gaussian

Bandwidth: TypeAlias = str | float | Sequence[float] | Mapping[str, float]
Penalty: TypeAlias = Callable[[Array, Array], Array]

RULES = ("pen1", "pen1_pen2")

# The first penalty has a narrow valley below one step and can have a broad one far above it.
_NARROW, _BROAD = np.geomspace(0.2, 1, 12), np.geomspace(1, 128, 12)
_GOLDEN = (np.sqrt(5) - 1) / 2
_SECTIONS = 32


def checked_bandwidths(bandwidth: Bandwidth, names: Sequence[str], step: float) -> list[Any]:
    """For each named distribution, a rule or a bandwidth in steps."""
    if isinstance(bandwidth, str) and bandwidth in RULES:
        return [bandwidth] * len(names)
    given: list[Any] = [bandwidth] * len(names)
    if isinstance(bandwidth, Mapping):
        given = [bandwidth[name] for name in names] if set(bandwidth) == set(names) else []
    elif isinstance(bandwidth, list | tuple | np.ndarray):
        given = np.ravel(np.asarray(bandwidth, dtype=object)).tolist()
    usable = [h for h in given if is_number(h) and 1e-3 <= h / step <= 1e6]
    if not len(usable) == len(given) == len(names):
        raise refusal(
            "bandwidth",
            bandwidth,
            f"must be 'pen1', 'pen1_pen2', a number of score points from {1e-3 * step:g} to "
            f"{1e6 * step:g}, or one such number for each of {', '.join(names)}.",
        )
    return [float(h) / step for h in usable]


def choose_bandwidth(p: Array, rule: str | float) -> Array:
    """The bandwidths (R,), in steps, for probabilities (R, K + 1).

    "pen1" brings the density at each score closest to the score's probability. "pen1_pen2" adds a
    penalty of 1 for each score at which the density has a trough.
    """
    if not isinstance(rule, str):
        return np.full(len(p), rule)
    best = _minimise(_misfit, p)
    if rule == "pen1_pen2" and (rough := _troughs(p, best) > 0).any():
        best[rough] = _minimise(lambda p, h: _misfit(p, h) + _troughs(p, h), p[rough])
    return best


def _misfit(p: Array, bandwidth: Array) -> Array:
    return ((Gaussian(p, bandwidth).density(np.arange(p.shape[-1])) - p) ** 2).sum(axis=-1)


def _troughs(p: Array, bandwidth: Array) -> Array:
    curve, scores = Gaussian(p, bandwidth), np.arange(p.shape[-1])
    return ((curve.slope_sign(scores - 0.25) < 0) & (curve.slope_sign(scores + 0.25) > 0)).sum(-1)


def _minimise(penalty: Penalty, p: Array) -> Array:
    narrow, broad = (
        np.stack([penalty(p, np.full(len(p), h)) for h in grid]) for grid in (_NARROW, _BROAD)
    )
    best, least = _refine(penalty, p, _NARROW, narrow)
    # The broad valley is flat enough for its grid to show when it cannot compete.
    if (rivals := broad.min(axis=0) < 3 * least).any():
        rival, value = _refine(penalty, p[rivals], _BROAD, broad[:, rivals])
        best[rivals] = np.where(value < least[rivals], rival, best[rivals])
    return best


def _refine(penalty: Penalty, p: Array, grid: Array, values: Array) -> tuple[Array, Array]:
    """Each row's best point on a grid, improved by golden sections, and its penalty.

    The count of troughs jumps, which rules out minimisers that fit parabolas.
    """
    at = values.argmin(axis=0)
    best, least = grid[at], values.min(axis=0)
    low, high = grid[np.maximum(at - 1, 0)], grid[np.minimum(at + 1, grid.size - 1)]
    for _ in range(_SECTIONS):
        upward = high - best > best - low
        trial = best + (1 - _GOLDEN) * (np.where(upward, high, low) - best)
        value = penalty(p, trial)
        better = value < least
        bound = np.where(better, best, trial)
        low, high = np.where(better == upward, (bound, high), (low, bound))
        best, least = np.where(better, trial, best), np.where(better, value, least)
    return best, least
