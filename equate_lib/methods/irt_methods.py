"""Equating through an item response model (Kolen and Brennan, 2014, chapter 6)."""

from typing import Any

import numpy as np

from equate_lib._util.arrays import Array
from equate_lib.data import NeatData
from equate_lib.data.conversion import Conversion
from equate_lib.data.distributions import equipercentile, mean_and_variance
from equate_lib.data.parameters import ItemParameters
from equate_lib.errors import FitError
from equate_lib.irt.common_scale import CommonScale, LinkLike, common_scale
from equate_lib.irt.priors import PriorsLike
from equate_lib.irt.responses import name_items
from equate_lib.irt.scores import ability_at, quadrature, score_distribution
from equate_lib.methods.registry import register
from equate_lib.methods.synthetic import Weight, synthetic_weight
from equate_lib.notes import Note, score_ranges

# A model's mean may miss the group's by this many SDs, beyond three standard errors.
_TOLERATED_MISS = 0.1
_MOST_POINTS = 1001


@register("irt_true_score", batched=False, uses_responses=True)
def irt_true_score(
    data: NeatData,
    *,
    model: str = "3pl",
    priors: PriorsLike = "default",
    link: LinkLike = "stocking_lord",
) -> Conversion:
    """The score expected on Y at the ability where each score is expected on X.

    No ability is expected to score below the sum of c. Such scores are placed on the line from
    (0, 0) to the two forms' sums, and a perfect score goes to a perfect score.

    Args:
        model: "3pl", "2pl" or "rasch", when calibrating from responses.
        priors: As in `calibrate`.
        link: "stocking_lord", "haebara", "mean_mean", "mean_sigma" or a `Link`, to join the
            supplied parameters or separate calibrations; or "concurrent" or "fixed_anchor".
    """
    scale = common_scale(data, model, priors, link)
    x, y = _scored(data, scale)
    for form, items in (("X", x), ("Y", y)):
        if (falling := items.a <= 0).any():
            raise FitError(
                f"True-score equating needs rising item curves, but form {form} has a of 0 or "
                f"less: {name_items(items.names, falling)}. Check the keys, calibrate with "
                "priors, or use irt_observed_score."
            )
    scores = data.x_scores
    theta = ability_at(x, scores)
    ends = np.interp(scores, [0, max(x.c.sum(), 1e-9), len(x)], [0, y.c.sum(), len(y)])
    equated = np.where(np.isnan(theta), ends, y.probability(theta).sum(axis=-1))
    notes = []
    if (guessed := (scores > 0) & (scores <= x.c.sum())).any():
        message = (
            f"Scores {score_ranges(scores, guessed)} are below what guessing alone would earn, "
            "so they match no ability and were converted along a straight line."
        )
        notes.append(Note("below_chance", message))
    return _conversion(data, equated, scale, notes, theta=theta)


@register("irt_observed_score", batched=False, uses_responses=True)
def irt_observed_score(
    data: NeatData,
    *,
    weight: Weight = 1.0,
    model: str = "3pl",
    priors: PriorsLike = "default",
    link: LinkLike = "stocking_lord",
) -> Conversion:
    """Equipercentile equating of the score distributions that the model gives both forms.

    Each group's ability is normal. `weight` is group X's share of the synthetic population, and
    the other options are those of `irt_true_score`.
    """
    share = float(synthetic_weight(data, weight))
    scale = common_scale(data, model, priors, link)
    forms = _scored(data, scale)
    theta, weights = quadrature(_points_needed(forms, max(scale.sd, 1)))
    abilities = np.stack([scale.mean + scale.sd * theta, theta])
    x, y = (score_distribution(items.probability(abilities), weights) for items in forms)
    notes = [*_misfit("X", x[0], data.x_frequencies), *_misfit("Y", y[1], data.y_frequencies)]
    x, y = (share * by_group[0] + (1 - share) * by_group[1] for by_group in (x, y))
    return _conversion(data, equipercentile(x, y), scale, notes, x_distribution=x, y_distribution=y)


def _scored(data: NeatData, scale: CommonScale) -> tuple[ItemParameters, ItemParameters]:
    """The items that count toward each total, which an external anchor's do not."""
    assert data.x_items is not None
    assert data.y_items is not None
    return scale.x.take(data.x_items.scored), scale.y.take(data.y_items.scored)


def _points_needed(forms: tuple[ItemParameters, ItemParameters], sd: float) -> int:
    """61, or more for a test so long that each ability would leave its own bump in the scores."""
    theta = quadrature()[0]
    sharpness = 0.0
    for items in forms:
        p = items.probability(theta)
        rise = np.gradient(p.sum(axis=-1), theta)
        sharpness = max(sharpness, (rise / np.sqrt((p * (1 - p)).sum(axis=-1) + 1e-9)).max())
    return int(np.clip(np.ptp(theta) * sd * sharpness, 61, _MOST_POINTS))


def _misfit(form: str, implied: Array, counts: Array) -> list[Note]:
    """A warning if the model does not describe the scores of the group that took the form."""
    scores, n = np.arange(counts.size), counts.sum()
    (mean, sd), (seen_mean, seen_sd) = (
        (m, np.sqrt(v)) for m, v in (mean_and_variance(d, scores) for d in (implied, counts))
    )
    if max(abs(mean - seen_mean), abs(sd - seen_sd)) <= seen_sd * (_TOLERATED_MISS + 3 / n**0.5):
        return []
    message = (
        f"The model gives group {form} a mean of {mean:.1f} and an SD of {sd:.1f}, but it scored "
        f"{seen_mean:.1f} and {seen_sd:.1f}. Supplied parameters must declare the right D, and be "
        "on the scale where their form's group is N(0, 1); irt_true_score needs no such scale."
    )
    return [Note("model_misfit", message, "warning")]


def _conversion(
    data: NeatData, equated: Array, scale: CommonScale, notes: list[Note], **details: Any
) -> Conversion:
    details |= {
        "x_parameters": scale.x.to_frame(),
        "y_parameters": scale.y.to_frame(),
        "x_mean": scale.mean,
        "x_sd": scale.sd,
    }
    return Conversion.of(data, equated, notes=(*scale.notes, *notes), details=details)
