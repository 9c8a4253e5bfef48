"""Figures of an ensemble's weights."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from equate_lib.ensembles.ensemble import EnsembleConversion
from equate_lib.errors import InputError
from equate_lib.plots.style import axes, method_colour, method_title, score_axis

_FULL_HEIGHT = 0.85


def ensemble_weights(result: EnsembleConversion | pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Each learner's weight at each score, one row a learner. A full bar is the whole weight.

    Returns the axes. Raises InputError if `result` has no weights.

    Args:
        result: An ensemble's conversion, or a frame of weights, scores by learners.

    >>> ax = ensemble_weights(eq.Ensemble(eq.LEARNERS)(eq.datasets.kbneat()))
    """
    weights = result.weights if isinstance(result, EnsembleConversion) else result
    if not isinstance(weights, pd.DataFrame):
        raise InputError(
            "Only an ensemble has weights. Pass the result of a method such as 3e, or a frame of "
            "scores by learners."
        )
    ax = axes(ax)
    scores = weights.index.to_numpy(dtype=float)
    half = 0.45 * (np.diff(scores).min() if scores.size > 1 else 1)
    floors = np.arange(weights.shape[1])[::-1]
    for floor, (label, column) in zip(floors, weights.items(), strict=True):
        ax.axhspan(floor, floor + _FULL_HEIGHT, color="#F1F3F5", linewidth=0, zorder=0)
        bars = [
            [(x - half, floor), (x - half, top), (x + half, top), (x + half, floor)]
            for x, top in zip(scores, floor + _FULL_HEIGHT * column.to_numpy(), strict=True)
        ]
        ax.add_collection(PolyCollection(bars, facecolor=method_colour(str(label)), label=label))
    ax.set_yticks(floors + _FULL_HEIGHT / 2, [method_title(label) for label in weights.columns])
    ax.set(ylim=(-0.1, floors.size), ylabel="Weight (0 to 1 in each row)")
    ax.tick_params(axis="y", length=0, labelsize="small")
    ax.spines["left"].set_visible(False)
    score_axis(ax, scores)
    return ax
