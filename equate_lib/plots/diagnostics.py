"""Figures of the anchor screen and of subgroup invariance."""

import numpy as np
from matplotlib.axes import Axes

from equate_lib.diagnostics.anchor_screen import (
    DISTANCE_LIMIT,
    MH_LARGE,
    MH_MODERATE,
    AnchorScreen,
)
from equate_lib.diagnostics.invariance import Invariance
from equate_lib.plots.style import axes, examinee_shading, legend, method_colour, score_axis

_FLAGGED, _BAND = "#D55E00", "#EDF0F3"
_MOST_NAMED = 40


def delta_plot(screen: AnchorScreen, *, ax: Axes | None = None) -> Axes:
    """Each anchor item's difficulty in the two groups, with the flagged items named.

    Returns the axes.

    >>> ax = delta_plot(eq.screen_anchor(eq.datasets.adm()))
    """
    ax, items = axes(ax), screen.to_frame()
    intercept, slope = screen.axis
    old = np.array([items.delta_y.min() - 0.7, items.delta_y.max() + 0.7])
    line, half = intercept + slope * old, DISTANCE_LIMIT * np.hypot(1, slope)
    ax.fill_between(old, line - half, line + half, color=_BAND, label="Within 1.5 of the line")
    ax.plot(old, line, color=method_colour("identity"), linewidth=1, label="Line of sound items")
    sound, flagged = items[~items.flagged], items[items.flagged]
    ax.scatter(sound.delta_y, sound.delta_x, color=method_colour("group_x"), label="Not flagged")
    if len(flagged):
        ax.scatter(flagged.delta_y, flagged.delta_x, 60, _FLAGGED, marker="D", label="Flagged")
    for i, (name, item) in enumerate(flagged.sort_values("delta_y").iterrows()):
        # Neighbours are named on opposite sides, so that their names do not collide.
        place, offset = (item.delta_y, item.delta_x), (0, 8 if i % 2 else -16)
        ax.annotate(name, place, offset, textcoords="offset points", ha="center", parse_math=False)
    ax.set(xlabel="Difficulty in group Y (delta)", ylabel="Difficulty in group X (delta)")
    legend(ax)
    return ax


def anchor_drift(screen: AnchorScreen, *, ax: Axes | None = None) -> Axes:
    """Each anchor item's Mantel-Haenszel delta, against the sizes called moderate and large.

    Returns the axes.

    >>> ax = anchor_drift(eq.screen_anchor(eq.datasets.adm()))
    """
    ax, items = axes(ax), screen.to_frame().sort_values("mh_delta")
    # An item that one group all got right, or all wrong, has an infinite delta.
    reach = 1.2 * max([MH_LARGE, *items.mh_delta[np.isfinite(items.mh_delta)].abs()])
    heights, places = items.mh_delta.clip(-reach, reach).fillna(0), np.arange(len(items))
    ax.axhspan(-MH_MODERATE, MH_MODERATE, color=_BAND, zorder=0, label="Negligible")
    for side, label in ((-1, "Large beyond this"), (1, None)):
        ax.axhline(side * MH_LARGE, color=method_colour("identity"), ls="--", lw=1, label=label)
    flagged = items.flagged.to_numpy()
    ax.bar(places[~flagged], heights[~flagged], color=method_colour("group_x"), label="Not flagged")
    if flagged.any():
        ax.bar(places[flagged], heights[flagged], color=_FLAGGED, hatch="//", label="Flagged")
    named = flagged | (len(items) <= _MOST_NAMED)
    names = [name if len(name) <= 16 else f"{name[:15]}…" for name in items.index[named]]
    ax.set_xticks(places[named], names, rotation=90, fontsize="small", parse_math=False)
    ax.set(xlabel="Anchor item", ylabel="Mantel-Haenszel delta\n(negative: harder on X)")
    ax.set_ylim(-reach, reach)
    legend(ax)
    return ax


def invariance(result: Invariance, *, ax: Axes | None = None) -> Axes:
    """The subgroups' RMSD at each score, against sampling noise and the difference that matters.

    Returns the axes.

    >>> import pandas as pd
    >>> data = eq.datasets.adm()
    >>> x, y = (
    ...     pd.DataFrame({"total": total, "anchor": anchor, "group": ["a", "b"] * 1000})
    ...     for total, anchor in (data.x_items.scores(), data.y_items.scores())
    ... )
    >>> ax = invariance(eq.subgroup_invariance(data, x, y, reps=50, rng=1))
    """
    ax, frame = axes(ax), result.to_frame()
    scores = frame.index.to_numpy()
    ax.fill_between(scores, frame.noise_limit, color=_BAND, label="Sampling alone (95%)", zorder=0)
    ax.plot(scores, frame.rmsd, color=method_colour("group_x"), linewidth=2, label="RMSD")
    ax.axhline(result.dtm, color=_FLAGGED, ls="--", lw=1.2, label="Difference that matters")
    score_axis(ax, scores)
    ax.set_ylabel("Subgroups' distance from everyone's\nconversion (points)")
    examinee_shading(ax, scores, result.x_frequencies)
    ax.set_yticks([tick for tick in ax.get_yticks() if 0 <= tick <= ax.get_ylim()[1]])
    legend(ax)
    return ax
