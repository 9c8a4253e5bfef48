"""The explorers' numbers, computed by the library whenever the book is built.

An explorer has controls, and one state for each combination of their options, the last control
varying fastest. A state holds a curve and a table row for each series, and a summary sentence.
`_static/explorers.js` draws them and computes nothing.
"""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

import equate_lib as eq
from equate_lib import plots
from equate_lib._util.arrays import Array
from equate_lib.notes import score_ranges

POWERS = (0, 1, 2, 5, 10, 20, 50, 100, 200, 500)
ERRORS = {
    "mean_absolute": "Mean absolute error (3E's)",
    "absolute_mean": "Absolute value of the mean error",
}
GAPS = (-1, -0.75, -0.5, -0.25, -0.1, 0, 0.1, 0.25, 0.5, 0.75, 1)
ANCHOR_LENGTHS = (6, 12, 20)
SIZES = (25, 50, 100, 200, 400, 800, 1600, 3200)
REPLICATIONS = 400
SEED = 1

Json = dict[str, Any]


@cache
def power() -> Json:
    """3E's weights on KBneat, and the table that they give, as the power grows."""
    data = eq.datasets.kbneat()
    share = data.x_frequencies / data.x_frequencies.sum()
    fits = {error: eq.equate(data, "3e", error=error, rng=SEED) for error in ERRORS}
    states = []
    for exponent, fit in product(POWERS, fits.values()):
        weights = eq.error_weights(np.asarray(fit.details["errors"]), power=exponent)
        learners = np.stack([eq.equate(data, name).equated for name in eq.LEARNERS])
        ensemble = eq.Conversion.of(data, (weights * learners.T).sum(axis=1))
        falls = score_ranges(data.x_scores, ensemble.decreases)
        rows = [[f"{share @ column:.0%}", f"{column.max():.0%}"] for column in weights.T]
        summary = (
            f"At power {exponent}, the heaviest learner at an examinee's score has on average "
            f"{share @ weights.max(axis=1):.0%} of the weight. "
            + (f"The table decreases at {falls}." if falls else "The table never decreases.")
        )
        curves = np.vstack([learners, ensemble.equated]) - data.x_scores
        states.append(_state(curves, [*rows, ["", ""]], summary) | {"weights": _rounded(weights.T)})
    return {
        "title": "The power and the weights",
        "caption": (
            "A higher power hands each score to fewer learners. The bars are each learner's weight "
            "at each score of the real KBneat data, learned from a simulated pool; the curves are "
            "the learners and the ensemble that those weights give."
        ),
        "controls": [
            _control("Power", [str(p) for p in POWERS], POWERS.index(2), slider=True),
            _control("A learner's error", list(ERRORS.values()), 0),
        ],
        "series": _series([*eq.LEARNERS, "3e"], shown=[*eq.LEARNERS, "3e"]),
        "columns": ["Mean weight", "Largest weight"],
        "axis": {"label": "Equated − raw score (points)", "limits": [-0.5, 2.5], "step": 0.5},
        "states": states,
    }


@cache
def gap() -> Json:
    """Each method's bias, free of sampling error, as the groups move apart."""
    methods = [*eq.LEARNERS, "levine_linear", "nominal_mean"]
    states = []
    for group_gap, anchor_length in product(GAPS, ANCHOR_LENGTHS):
        population = eq.Population.simple(
            anchor_length=anchor_length, gap=group_gap, difficulty=0.3
        )
        data, truth = population.expected(), population.true_conversion().equated
        share = population.distribution("X", group="X")
        bias = np.stack([eq.equate(data, name).equated - truth for name in methods])
        size = np.sqrt(bias**2 @ share)
        rows = [[f"{m:+z.2f}", f"{s:.2f}"] for m, s in zip(bias @ share, size, strict=True)]
        summary = (
            f"With a gap of {group_gap:g} SD and {anchor_length} anchor items, "
            f"{_ends(methods, size, 'root mean square bias')}"
        )
        states.append(_state(bias, rows, summary, share))
    return {
        "title": "The group gap and each method's bias",
        "caption": (
            "Methods that agree for similar groups part company as the groups move apart. The "
            "population is simulated: two 40-item forms with an internal anchor, X's own items "
            "0.3 harder. Each method equates the exact expected counts, so there is no sampling "
            "error. Bias is measured from the true equipercentile function in group X."
        ),
        "controls": [
            _control(
                "Group Y's ability minus group X's",
                [f"{g:g} SD" for g in GAPS],
                GAPS.index(0.25),
                slider=True,
            ),
            _control("Anchor", [f"{n} items" for n in ANCHOR_LENGTHS], 1),
        ],
        "series": _series(methods, shown=[*eq.LEARNERS[:4], "levine_linear"]),
        "columns": ["Mean bias", "Root mean square"],
        "axis": {"label": "Bias (points)", "limits": [-3, 3], "step": 1},
        "states": states,
    }


@cache
def size() -> Json:
    """Each method's sampling error, and its whole error, as the samples grow."""
    methods = [*eq.LEARNERS, "identity"]
    population = eq.Population.simple(gap=0.25, difficulty=0.3)
    truth, share = population.true_conversion().equated, population.distribution("X", group="X")
    states = []
    for n, rng in zip(SIZES, np.random.default_rng(SEED).spawn(len(SIZES)), strict=True):
        samples = population.sample(n, reps=REPLICATIONS, rng=rng)
        errors = np.stack([eq.equate(samples, name).equated - truth for name in methods])
        se, bias = np.nanstd(errors, axis=1), np.nanmean(errors, axis=1)
        whole = np.hypot(se, bias)
        overall = np.sqrt(np.stack([se, bias, whole], axis=1) ** 2 @ share)
        rows = [[f"{value:.2f}" for value in row] for row in overall]
        summary = f"With {n:,} examinees a group, {_ends(methods, overall[:, 2], 'whole error')}"
        if failed := np.isnan(errors).any(axis=(0, 2)).sum():
            summary += f" In {failed} samples a method had no answer, and was left out."
        states += [_state(curves, rows, summary, share) for curves in (se, whole)]
    return {
        "title": "The sample size and the standard error",
        "caption": (
            "Four times the examinees halve the standard error, and leave the bias where it was. "
            "The population is simulated: two 40-item forms, 12 items in common, X's own items "
            f"0.3 harder and group Y 0.25 SD abler. Each size is sampled {REPLICATIONS} times. "
            "The table gives root mean squares over group X."
        ),
        "controls": [
            _control("Examinees a group", [f"{n:,}" for n in SIZES], 2, slider=True),
            _control("Curves", ["Standard error", "Whole error, bias included"], 0),
        ],
        "series": _series(
            methods,
            shown=["tucker_mean", "tucker_linear", "chained_equipercentile", "chained_circle_arc"],
        ),
        "columns": ["Standard error", "Bias", "Whole error"],
        "axis": {"label": "Error (points)", "limits": [0, 4], "step": 0.5},
        "states": states,
    }


EXPLORERS: dict[str, Callable[[], Json]] = {"power": power, "gap": gap, "size": size}


def _control(label: str, options: list[str], initial: int, *, slider: bool = False) -> Json:
    return {"label": label, "options": options, "initial": initial, "slider": slider}


def _series(methods: Sequence[str], *, shown: Sequence[str]) -> list[Json]:
    series = []
    for name in methods:
        style = plots.method_style(name)
        width = 1.3 * style["linewidth"]
        dashes = () if style["linestyle"] == "-" else style["linestyle"][1]
        series.append(
            {
                "title": style["label"],
                "colour": style["color"],
                "width": round(width, 1),
                "dashes": " ".join(f"{length * width:.1f}" for length in dashes) or "none",
                "shown": name in shown,
            }
        )
    return series


def _state(curves: Array, rows: list[list[str]], summary: str, share: Array | None = None) -> Json:
    state = {"curves": _rounded(curves), "rows": rows, "summary": summary}
    return state if share is None else state | {"examinees": _rounded(share / share.max())}


def _ends(methods: Sequence[str], errors: Array, measure: str) -> str:
    best, worst = (
        f"{errors[i]:.2f} points ({plots.method_title(methods[i])})"
        for i in (int(errors.argmin()), int(errors.argmax()))
    )
    return f"the {measure} runs from {best} to {worst}."


def _rounded(values: ArrayLike) -> list[Any]:
    return np.round(np.asarray(values), 3).tolist()
