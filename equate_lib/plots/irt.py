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
    """Plot every item's chance of a right answer, or expected share of its marks, against ability.

    Args:
        parameters: `ItemParameters`, a calibration, or a frame that declares D.
        items: The names of items to draw boldly and label; the others are faint.

    Returns:
        The axes.

    Raises:
        InputError: If a name in `items` is not an item's.

    >>> import equate_lib as eq
    >>> ax = item_curves(eq.datasets.kbneat().x_items.parameters, items=["v27"])
    """
    known = as_parameters(parameters)
    chosen = [items] if isinstance(items, str) else [str(item) for item in items]
    if absent := [name for name in chosen if name not in known.names]:
        raise InputError(f"There is no item {absent[0]!r}. Items are {listed(known.names)}.")
    ax, chances = style.axes(ax), known.expected_scores(_THETA) / known.max
    others = ~np.isin(known.names, chosen)
    if others.any():
        faint = style.method_colour("group_y" if chosen else "group_x")
        ax.plot(_THETA, chances[:, others], color=faint, linewidth=0.7, alpha=0.3)
    for name, dashes in zip(chosen, cycle(_DASHES)):
        j = known.names.index(name)
        label = f"{name}: a {known.a[j]:.2f}, b {known.b[j]:z.2f}, "
        label += f"c {known.c[j]:.2f}" if known.steps[j] == 1 else f"out of {known.max[j]:g}"
        look = style.method_style("group_x", linestyle=dashes, linewidth=2.2, label=label)
        ax.plot(_THETA, chances[:, j], **look)
    what = "Chance of a right answer" if known.steps.max() == 1 else "Expected share of the marks"
    ax.set(xlabel="Ability θ", ylabel=what, xlim=(-4, 4), ylim=(0, 1.02))
    style.legend(ax)
    return ax


def expected_scores(forms: Mapping[str, ParametersLike], *, ax: Axes | None = None) -> Axes:
    """Plot test characteristic curves: each form's expected total against ability.

    Args:
        forms: Parameters by label, on one scale if the curves are to be compared.

    Returns:
        The axes.

    Raises:
        InputError: If `forms` is not a mapping from labels to parameters.

    >>> import equate_lib as eq
    >>> ax = expected_scores({"Form X": eq.datasets.kbneat().x_items.parameters})
    """
    if not isinstance(forms, Mapping) or not forms:
        raise InputError("Give the forms by label, as in {'Form X': x, 'Form Y': y}.")
    curves = {k: as_parameters(p).expected_scores(_THETA).sum(axis=-1) for k, p in forms.items()}
    ax = style.axes(ax)
    for (label, curve), look, dashes in zip(curves.items(), cycle(_NEUTRAL), cycle(_DASHES)):
        ax.plot(_THETA, curve, **style.method_style(look, linestyle=dashes, label=str(label)))
    ax.set(xlabel="Ability θ", ylabel="Expected total score", xlim=(-4, 4), ylim=(0, None))
    style.legend(ax)
    return ax


def category_curves(parameters: ParametersLike, item: Any, *, ax: Axes | None = None) -> Axes:
    """Plot the chance of each score on one item against ability.

    Returns:
        The axes.

    Raises:
        InputError: If there is no such item.

    >>> import equate_lib as eq
    >>> ax = category_curves(eq.calibrate(eq.datasets.pisa_responses()[1], model="pcm"), "m155q02d")
    """
    known = as_parameters(parameters)
    if str(item) not in known.names:
        raise InputError(f"There is no item {item!r}. Items are {listed(known.names)}.")
    one, ax = known.take([known.names.index(str(item))]), style.axes(ax)
    curves = zip(one.scores[0], one.category_probabilities(_THETA)[:, 0].T, strict=True)
    for (score, curve), look, dashes in zip(curves, cycle(_NEUTRAL), cycle(_DASHES)):
        ax.plot(
            _THETA, curve, **style.method_style(look, linestyle=dashes, label=f"Score {score:g}")
        )
    ax.set(xlabel="Ability θ", ylabel=f"Chance on {item}", xlim=(-4, 4), ylim=(0, 1.02))
    style.legend(ax)
    return ax


def item_fit(calibration: Calibration, item: Any, *, ax: Axes | None = None) -> Axes:
    """Plot the share of an item's credit that was earned at each total, against the model's.

    The band is two standard errors either side of the model. Totals count the steps passed,
    without weights, and those that fewer than five examinees obtained have no point.

    Returns:
        The axes.

    Raises:
        InputError: If the item has no fitted curve, or no total has five examinees.

    >>> import equate_lib as eq
    >>> ax = item_fit(eq.calibrate(eq.datasets.pisa_responses()[1], model="gpcm"), "m155q02d")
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
        reach = 2 * rows["se"]
        band = {"color": look["color"], "alpha": 0.15, "linewidth": 0}
        ax.fill_between(score, expected - reach, expected + reach, **band)
        ax.plot(score, expected, **look)
        dots = {"color": look["color"], "markersize": 3, "label": f"Observed{whose}"}
        ax.plot(score, rows["observed"], marker, **dots)
    ax.set(xlabel="Unweighted total", ylabel=f"Share of the credit on {item}", ylim=(-0.02, 1.02))
    style.legend(ax)
    return ax
