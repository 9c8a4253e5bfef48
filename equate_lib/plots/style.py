"""One colour and line style for each method, and the furniture that figures share.

Among the anchor methods, colour tells how the groups are linked and the dashes tell the curve's
shape. Most colours come from Okabe and Ito's and from Paul Tol's palettes for colour-blind
readers. Red is kept for the published ensemble.
"""

import re
import zlib
from typing import Any, NamedTuple

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

_MEAN, _LINEAR, _ARC = (0, (1, 1.4)), "-", (0, (4, 2))
_PERCENTILE, _KERNEL, _LONG = (0, (6, 1.5, 1, 1.5)), (0, (4, 1.3, 1, 1.3, 1, 1.3)), (0, (9, 2))
_TUCKER, _CHAINED, _LEVINE = "#0072B2", "#E69F00", "#009E73"
_NOMINAL, _STRATIFIED, _IRT = "#CC79A7", "#56B4E9", "#7A5C2E"
_FAINT, _MEDIUM, _BOLD = 1.4, 2.1, 3.2


class _Look(NamedTuple):
    title: str
    colour: str
    dashes: Any
    width: float = _FAINT


_LOOKS = {
    "tucker_mean": _Look("Tucker mean", _TUCKER, _MEAN),
    "tucker_linear": _Look("Tucker linear", _TUCKER, _LINEAR),
    "tucker_circle_arc": _Look("Tucker circle-arc", _TUCKER, _ARC),
    "chained_mean": _Look("Chained mean", _CHAINED, _MEAN),
    "chained_linear": _Look("Chained linear", _CHAINED, _LINEAR),
    "chained_circle_arc": _Look("Chained circle-arc", _CHAINED, _ARC),
    "chained_equipercentile": _Look("Chained equipercentile", _CHAINED, _PERCENTILE),
    "kernel_ce": _Look("Kernel, chained", _CHAINED, _KERNEL),
    "levine_mean": _Look("Levine mean", _LEVINE, _MEAN),
    "levine_linear": _Look("Levine linear", _LEVINE, _LINEAR),
    "levine_circle_arc": _Look("Levine circle-arc", _LEVINE, _ARC),
    "levine_true_linear": _Look("Levine true score", _LEVINE, _LONG),
    "levine_equipercentile": _Look("Levine equipercentile", _LEVINE, _PERCENTILE),
    "nominal_mean": _Look("Nominal weights mean", _NOMINAL, _MEAN),
    "nominal_linear": _Look("Nominal weights linear", _NOMINAL, _LINEAR),
    "nominal_circle_arc": _Look("Nominal weights circle-arc", _NOMINAL, _ARC),
    "braun_holland_mean": _Look("Braun–Holland mean", _STRATIFIED, _MEAN),
    "braun_holland_linear": _Look("Braun–Holland linear", _STRATIFIED, _LINEAR),
    "frequency_estimation": _Look("Frequency estimation", _STRATIFIED, _PERCENTILE),
    "kernel_pse": _Look("Kernel, post-stratified", _STRATIFIED, _KERNEL),
    "irt_true_score": _Look("IRT true score", _IRT, _LONG),
    "irt_observed_score": _Look("IRT observed score", _IRT, _PERCENTILE),
    "latent_trait": _Look("Latent trait", _IRT, _KERNEL),
    "mean": _Look("Mean", "#999933", _MEAN),
    "linear": _Look("Linear", "#44AA99", _LINEAR),
    "circle_arc": _Look("Circle-arc", "#AA4499", _ARC),
    "equipercentile": _Look("Equipercentile", "#882255", _PERCENTILE),
    "kernel": _Look("Kernel", "#117733", _KERNEL),
    "identity": _Look("Identity", "#777777", (0, (3, 4))),
    "swa": _Look("SWA", "#999933", _MEAN, _MEDIUM),
    "sqrwa": _Look("SqrWA", "#44AA99", _ARC, _MEDIUM),
    "prwa_5": _Look("PrWA_5", "#AA4499", _PERCENTILE, _MEDIUM),
    "prwa_50": _Look("PrWA_50", "#D7191C", _LINEAR, _BOLD),
    "prwa_100": _Look("PrWA_100", "#661100", _LONG, _MEDIUM),
    "3e": _Look("3E", "#D7191C", _LINEAR, _BOLD),
    "3e_plus": _Look("3E+", "#332288", _LINEAR, _BOLD),
    "reference": _Look("Best learner", "#555555", _KERNEL, _MEDIUM),
    "truth": _Look("Truth", "#000000", _ARC, _MEDIUM),
    "group_x": _Look("Group X", "#30475E", _LINEAR, 1.8),
    "group_y": _Look("Group Y", "#9A9186", _ARC, 1.8),
}
_BY_TITLE = {look.title: look for look in _LOOKS.values()}
_SPARE_COLOURS = ("#117733", "#882255", "#44AA99", "#999933", "#AA4499", "#6699CC", "#CC6677")
_SPARE_DASHES = ((0, (2, 1)), (0, (7, 1, 3, 1)), (0, (3, 1, 3, 3)), (0, (12, 2, 2, 2)))
_POWER_NAMES = {"1": "swa", "2": "sqrwa"}


def _look(name: str) -> _Look:
    if known := _LOOKS.get(name) or _BY_TITLE.get(name):
        return known
    if labelled := re.fullmatch(r"(\w+)\((.*)\)", name):
        method, options = labelled.groups()
        if method == "3e" and (power := re.search(r"power=([\d.]+)", options)):
            given = f"{float(power[1]):g}"
            look = _look(_POWER_NAMES.get(given, f"prwa_{given}"))
        else:
            look = _look(method)
        return look._replace(title=f"{_look(method).title} ({options})")
    # A checksum, unlike hash(), is the same in every process.
    row, column = divmod(zlib.crc32(name.encode()), len(_SPARE_COLOURS))
    colour, dashes = _SPARE_COLOURS[column], _SPARE_DASHES[row % len(_SPARE_DASHES)]
    if name.startswith("prwa_"):
        return _Look(name.replace("prwa", "PrWA"), colour, dashes, _MEDIUM)
    identifier = re.fullmatch(r"[a-z][a-z0-9_]+", name)
    return _Look(name.replace("_", " ").capitalize() if identifier else name, colour, dashes)


def has_style(name: str) -> bool:
    """Whether a name, with or without options in brackets, has a style of its own."""
    return name in _BY_TITLE or name.partition("(")[0] in _LOOKS or name.startswith("prwa_")


def method_style(name: str, **overrides: Any) -> dict[str, Any]:
    """A method's colour, dashes, width and label, as keywords for `Axes.plot`.

    "truth", "group_x" and "group_y" have neutral styles. Any other name gets a spare style, the
    same one every time.

    Returns a new dictionary.

    Args:
        **overrides: Keywords to add or replace, such as `label` or `marker`.

    >>> method_style("tucker_linear", label="Last year")["color"]
    '#0072B2'
    """
    look = _look(str(name))
    style = {
        "color": look.colour,
        "linestyle": look.dashes,
        "linewidth": look.width,
        # Thin lines stay visible where they run along a thick one.
        "zorder": 3 - look.width / 10,
        "label": look.title,
    }
    aliases = {"c": "color", "ls": "linestyle", "lw": "linewidth"}
    return style | {aliases.get(key, key): value for key, value in overrides.items()}


def method_title(name: str) -> str:
    """A method's name as people write it.

    Returns a name that it does not know much as it was given.

    >>> method_title("chained_circle_arc"), method_title("tucker_linear(weight=0.5)")
    ('Chained circle-arc', 'Tucker linear (weight=0.5)')
    """
    return _look(str(name)).title


def method_colour(name: str) -> str:
    """A method's colour alone, for bars, points and bands.

    Returns a hexadecimal colour.

    >>> method_colour("tucker_linear")
    '#0072B2'
    """
    return _look(str(name)).colour


def axes(ax: Axes | None = None) -> Axes:
    """The given axes, or new ones of the book's size, without the top and right frame."""
    if ax is None:
        ax = plt.subplots(figsize=(7.6, 4.0), layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def legend(ax: Axes) -> None:
    """A legend that hides no data: beside a lone plot, and small inside one panel of several."""
    if not ax.get_legend_handles_labels()[0]:
        return
    shared: dict[str, Any] = {"handlelength": 3.2, "frameon": False}
    if len(ax.figure.axes) == 1:
        ax.legend(loc="upper left", bbox_to_anchor=(1.01, 1), fontsize="small", **shared)
    else:
        ax.legend(loc="best", fontsize="x-small", **shared)


def score_axis(ax: Axes, scores: ArrayLike, label: str = "Score on the new form X") -> None:
    """Label the horizontal axis, and put its ticks on whole scores."""
    values = np.asarray(scores, dtype=float)
    margin = (values[1] - values[0]) / 2 if values.size > 1 else 0.5
    ax.set(xlabel=label, xlim=(values[0] - margin, values[-1] + margin))
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))


def half_point_band(ax: Axes, half: float = 0.5) -> None:
    """Shade the differences too small to matter: half a score step either side of zero."""
    label = "Within half a point" if half == 0.5 else f"Within {half:g} points"
    ax.axhspan(-half, half, color="#EDF0F3", linewidth=0, zorder=0, label=label)
    ax.axhline(0, color="#999999", linewidth=0.7, zorder=1)


def examinee_shading(ax: Axes, scores: ArrayLike, counts: ArrayLike) -> None:
    """Draw where examinees score along the foot of the plot. Call it after the curves."""
    values, heights = np.asarray(scores, dtype=float), np.asarray(counts, dtype=float)
    low, high = ax.dataLim.intervaly
    half = 0.45 * (values[1] - values[0])
    tops = 0.13 * heights / (heights.max() or 1)
    bars = [
        [(x - half, 0), (x - half, top), (x + half, top), (x + half, 0)]
        for x, top in zip(values, tops, strict=True)
    ]
    look: dict[str, Any] = {"facecolor": "#BFC5CC", "zorder": 0.5, "label": "Where examinees score"}
    ax.add_collection(
        PolyCollection(bars, transform=ax.get_xaxis_transform(), **look), autolim=False
    )
    if np.isfinite(low):
        # Room for the bars is made in the data limits, so curves added later still rescale.
        ax.update_datalim([(values[0], low - 0.14 * (high - low))])
        ax.autoscale_view()
