"""Plots of item response models: item curves, test curves and item fit."""

from collections.abc import Iterable, Mapping
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from equate_lib._util.text import listed
from equate_lib.data.parameters import ParametersLike, as_parameters
from equate_lib.errors import InputError
from equate_lib.irt.results import Calibration
from equate_lib.plots import style

_THETA = np.linspace(-4, 4, 161)
_NEUTRAL = ("group_x", "group_y", "truth")
_DASHES = ("-", (0, (5, 2)), (0, (1, 1.4)), (0, (6, 1.5, 1, 1.5)))
_FEWEST_SHOWN = 5


def item_curves(
    parameters: ParametersLike, *, items: Iterable[Any] = (), ax: Axes | None = None
) -> Axes:
    """Plot every item's chance of a right answer against ability.

    Args:
        parameters: `ItemParameters`, a calibration, or a frame that declares D.
        items: The names of items to draw boldly and label; the others are faint.
    """
    known = as_parameters(parameters)
    chosen = [items] if isinstance(items, str) else [str(item) for item in items]
    if absent := [name for name in chosen if name not in known.names]:
        raise InputError(f"There is no item {absent[0]!r}. Items are {listed(known.names)}.")
    ax, chances = style.axes(ax), known.probability(_THETA)
    others = ~np.isin(known.names, chosen)
    if others.any():
        faint = style.method_colour("group_y" if chosen else "group_x")
        ax.plot(_THETA, chances[:, others], color=faint, linewidth=0.7, alpha=0.3)
    for name, dashes in zip(chosen, cycle(_DASHES)):
        j = known.names.index(name)
        label = f"{name}: a {known.a[j]:.2f}, b {known.b[j]:z.2f}, c {known.c[j]:.2f}"
        look = style.method_style("group_x", linestyle=dashes, linewidth=2.2, label=label)
        ax.plot(_THETA, chances[:, j], **look)
    ax.set(xlabel="Ability θ", ylabel="Chance of a right answer", xlim=(-4, 4), ylim=(0, 1.02))
    style.legend(ax)
    return ax


def expected_scores(forms: Mapping[str, ParametersLike], *, ax: Axes | None = None) -> Axes:
    """Plot test characteristic curves: each form's expected number right against ability.

    Args:
        forms: Parameters by label, on one scale if the curves are to be compared.
    """
    if not isinstance(forms, Mapping) or not forms:
        raise InputError("Give the forms by label, as in {'Form X': x, 'Form Y': y}.")
    curves = {k: as_parameters(p).probability(_THETA).sum(axis=-1) for k, p in forms.items()}
    ax = style.axes(ax)
    for (label, curve), look, dashes in zip(curves.items(), cycle(_NEUTRAL), cycle(_DASHES)):
        ax.plot(_THETA, curve, **style.method_style(look, linestyle=dashes, label=str(label)))
    ax.set(xlabel="Ability θ", ylabel="Expected number right", xlim=(-4, 4), ylim=(0, None))
    style.legend(ax)
    return ax


def item_fit(calibration: Calibration, item: Any, *, ax: Axes | None = None) -> Axes:
    """Plot an item's share of right answers at each total score, against the model's.

    The band is two standard errors either side of the model. Scores that fewer than five
    examinees obtained have no point.
    """
    if not isinstance(calibration, Calibration):
        raise InputError(f"item_fit needs a calibration, not {type(calibration).__name__}.")
    table = calibration.item_by_score(item)
    table = table[table["examinees"] >= _FEWEST_SHOWN]
    if table.empty:
        raise InputError(
            f"No score was obtained by {_FEWEST_SHOWN} examinees who answered every item, so "
            "there is nothing to plot. See the rmsd column of item_fit()."
        )
    ax = style.axes(ax)
    groups = table.groupby("group") if "group" in table else [("", table)]
    for (group, rows), marker in zip(groups, "os", strict=False):
        whose = f", group {group}" if group else ""
        look = style.method_style("group_y" if group == "Y" else "group_x", label=f"Model{whose}")
        score, expected = rows["score"], rows["expected"]
        reach = 2 * np.sqrt(expected * (1 - expected) / rows["examinees"])
        band = {"color": look["color"], "alpha": 0.15, "linewidth": 0}
        ax.fill_between(score, expected - reach, expected + reach, **band)
        ax.plot(score, expected, **look)
        dots = {"color": look["color"], "markersize": 3, "label": f"Observed{whose}"}
        ax.plot(score, rows["observed"], marker, **dots)
    ax.set(xlabel="Number right", ylabel=f"Share right on {item}", ylim=(-0.02, 1.02))
    style.legend(ax)
    return ax
