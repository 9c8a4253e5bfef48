"""What item parameters imply about number-correct scores."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize.elementwise import find_root

from equate_lib._util.arrays import Array
from equate_lib._util.validators import require_count
from equate_lib.data.parameters import ItemParameters

ABILITY_LIMIT = 6.0

_SEARCH_LIMIT = 1e6


def quadrature(points: int = 61) -> tuple[Array, Array]:
    """Evenly spaced abilities from -6 to 6, and standard normal weights that sum to 1."""
    theta = np.linspace(-ABILITY_LIMIT, ABILITY_LIMIT, require_count("points", points, minimum=11))
    density = np.exp(-(theta**2) / 2)
    return theta, density / density.sum()


def lord_wingersky(probabilities: ArrayLike) -> Array:
    """The distribution (..., J + 1) of the number right, from each item's chance (..., J).

    >>> lord_wingersky([0.5, 0.2]).tolist()
    [0.4, 0.5, 0.1]
    """
    # With the score axis first, every step works on contiguous memory.
    chances = np.ascontiguousarray(np.moveaxis(np.asarray(probabilities, dtype=float), -1, 0))
    shares = np.zeros((len(chances) + 1, *chances.shape[1:]))
    shares[0] = 1
    for done, chance in enumerate(chances, start=1):
        promoted = shares[:done] * chance
        shares[:done] *= 1 - chance
        shares[1 : done + 1] += promoted
    return np.moveaxis(shares, 0, -1)


def score_distribution(probabilities: ArrayLike, weights: ArrayLike) -> Array:
    """A group's score distribution (..., J + 1), from chances (..., Q, J) and weights (..., Q)."""
    return (np.asarray(weights)[..., None, :] @ lord_wingersky(probabilities))[..., 0, :]


def joint_distribution(
    probabilities: Array, weights: ArrayLike, scored: ArrayLike, anchor: ArrayLike
) -> Array:
    """A group's total-by-anchor table (..., K + 1, V + 1), which sums to 1.

    Args:
        probabilities: The chance of each item at each ability, (..., Q, J).
        weights: The share of the group at each ability, (..., Q).
        scored: Positions of the items in the total.
        anchor: Positions of the anchor items: all among `scored` (internal) or none (external).
    """
    scored, anchor = np.asarray(scored), np.asarray(anchor)
    unique = np.setdiff1d(scored, anchor)
    on_unique = lord_wingersky(probabilities[..., unique])
    on_anchor = lord_wingersky(probabilities[..., anchor]) * np.asarray(weights)[..., None]
    table = on_unique.swapaxes(-1, -2) @ on_anchor
    if unique.size == scored.size:
        return table
    rows, columns = np.indices(table.shape[-2:])
    internal = np.zeros((*table.shape[:-2], scored.size + 1, anchor.size + 1))
    internal[..., rows + columns, columns] = table
    return internal


def ability_at(parameters: ItemParameters, true_scores: ArrayLike) -> Array:
    """The ability at which a rising test curve reaches each score; NaN beyond its asymptotes.

    >>> ability_at(ItemParameters([1, 1], [0.5, 0.5], [0, 0]), [1, 2]).round(6).tolist()
    [0.5, nan]
    """
    targets = np.asarray(true_scores, dtype=float)

    def excess(position: Array, target: Array) -> Array:
        return parameters.probability(np.sinh(position)).sum(axis=-1) - target

    # A search on asinh(theta) is as exact near 0 as it is far out, where a weak item leads.
    reach = np.arcsinh(_SEARCH_LIMIT)
    theta = np.sinh(find_root(excess, (-reach, reach), args=(targets,)).x)
    lowest, highest = parameters.probability([-_SEARCH_LIMIT, _SEARCH_LIMIT]).sum(axis=-1)
    return np.where((targets > lowest + 1e-9) & (targets < highest - 1e-9), theta, np.nan)
