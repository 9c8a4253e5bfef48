"""The latent-trait learner: shrunken models of the scores and the items, and what they miss."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from equate_lib._util.arrays import Array
from equate_lib.data import NeatData
from equate_lib.data.conversion import Conversion
from equate_lib.data.distributions import equipercentile, proportions
from equate_lib.data.monotone import made_monotone
from equate_lib.errors import FitError
from equate_lib.latent.abilities import softmax
from equate_lib.latent.item_model import MOST_EXAMINEES, ItemModel
from equate_lib.latent.lattice import Lattice
from equate_lib.latent.score_model import ScoreModel
from equate_lib.methods.registry import register
from equate_lib.methods.synthetic import post_stratify
from equate_lib.notes import Level, Note, note_where

LATENT_TRAIT = "latent_trait"

_ITEM_MODEL_SHARE = 0.5
_MOST_ITEMS = 600
# How many examinees the model's table may be worth against the observed one; all equally likely.
_MODEL_WORTH = np.geomspace(100, 30_000, 12)
_MISFIT = 0.03
# The 0.1% points of the normal distribution and of Kolmogorov's.
_NORMAL_LIMIT, _GAP_LIMIT = 3.09, 1.95
# In SDs of form Y: when the choice of assumption is worth a remark, and when a warning.
_ASSUMPTION_MATTERS = (0.1, 0.3)


@register(LATENT_TRAIT, batched=False, uses_responses=True)
def latent_trait(data: NeatData) -> Conversion:
    """Equipercentile equating in group X under Bayesian latent-trait models: 3E+'s own learner."""
    fit = LatentFit.of(data)
    return Conversion.of(data, fit.equated, notes=fit.notes, details={"route": fit.route})


@dataclass(frozen=True, eq=False)
class LatentFit:
    """The score model of one data set and, from right-or-wrong responses, its item model."""

    data: NeatData
    lattice: Lattice
    scores: ScoreModel
    items: ItemModel | None
    original: "LatentFit | None" = None

    @staticmethod
    def of(data: NeatData) -> "LatentFit":
        """The fit to these data, made once."""
        lattice = Lattice.of(data)

        def fit() -> tuple[ScoreModel, ItemModel | None]:
            try:
                items = None if _obstacle(data) else ItemModel.fit(data)
                return ScoreModel.fit(lattice.coarse(data)), items
            except np.linalg.LinAlgError as error:
                raise FitError(f"No latent-trait model fits these data: {error}.") from None

        return LatentFit(data, lattice, *data.shared(LATENT_TRAIT, fit))

    def refit(self, resample: NeatData) -> "LatentFit":
        """The fit to a resample of the same data, which is far quicker than a fresh one."""
        items = self.items.refit(resample) if self.items and self.route == "responses" else None
        scores = self.scores.refit(self.lattice.coarse(resample))
        return LatentFit(resample, self.lattice, scores, items, self)

    def in_points(self, curve: Array) -> Array:
        """A model's conversion on the data's own scales."""
        return self.lattice.fine_curve(curve) * self.data.step

    @property
    def route(self) -> str:
        return "responses" if self.items and self.items.posterior.converged else "scores"

    @property
    def equated(self) -> Array:
        return self._table[0]

    @cached_property
    def _table(self) -> tuple[Array, tuple[Note, ...]]:
        curve = _shrunk_conversion(self.scores)
        if self.items and self.route == "responses":
            curve += _ITEM_MODEL_SHARE * (_shrunk_conversion(self.items) - curve)
        curve += self._residual_curve()
        # The search's own error must not part identical forms from the identity, and so move a cut.
        curve = np.where(np.abs(curve - np.rint(curve)) < 1e-7, np.rint(curve), curve)
        return made_monotone(self.data, self.in_points(curve))

    @cached_property
    def tables(self) -> list[tuple[Array, Array]]:
        """Each group's observed counts and fitted probabilities, by total and anchor score."""
        population = self.scores.population(self.scores.posterior.mode)
        coarse = self.lattice.coarse(self.data)
        observed = (coarse.x_counts, coarse.y_counts)
        return [(counts, population.table(g, g)) for g, counts in enumerate(observed)]

    @cached_property
    def residual_shares(self) -> Array:
        """How much of each group's departure from the model is taken to be real, from 0 to 1."""
        if self.original is not None:
            # A resample holds the sample's noise as well as its own, and would look like misfit.
            return self.original.residual_shares
        sizes = np.array([counts.sum() for counts, _ in self.tables])
        squares, freedom = np.array([_chi_square(*pair, axis=1) for pair in self.tables]).T
        inflation = 1 + sizes / _MODEL_WORTH[:, None]
        evidence = -(squares / inflation + freedom * np.log(inflation)).sum(axis=1) / 2
        return softmax(evidence) @ (1 - 1 / inflation)

    def _residual_curve(self) -> Array:
        """How far frequency estimation moves when the fitted tables move toward the observed."""
        fitted = [p for _, p in self.tables]
        mixed = [
            p + share * (counts / counts.sum() - p)
            for (counts, p), share in zip(self.tables, self.residual_shares, strict=True)
        ]
        x, y = (np.stack(pair) for pair in zip(fitted, mixed, strict=True))
        before, after = equipercentile(*post_stratify(x, y, np.ones(2))[:2])
        return after - before

    def describe(self) -> pd.DataFrame:
        """How far the score model's tables are from the observed ones, one row a group."""
        rows = []
        for (counts, p), share in zip(self.tables, self.residual_shares, strict=True):
            gaps = (counts / counts.sum() - p).cumsum(axis=0).cumsum(axis=1)
            squares, freedom = np.sum([_chi_square(counts, p, axis=axis) for axis in (0, 1)], 0)
            rows.append((round(counts.sum()), np.abs(gaps).max(), squares, int(freedom), share))
        columns = ["examinees", "largest_gap", "chi_square", "df", "residual_share"]
        return pd.DataFrame(rows, columns=columns, index=pd.Index(["X", "Y"], name="group"))

    @property
    def notes(self) -> tuple[Note, ...]:
        fit, notes = self.describe(), []
        if self.route == "scores":
            cause = _obstacle(self.data) or "The item model did not converge"
            notes.append(Note("scores_route", f"{cause}, so total and anchor scores were used."))
        elif fit.examinees.max() > MOST_EXAMINEES:
            message = (
                f"The item model used {MOST_EXAMINEES:,} examinees a group at most, taken evenly "
                "from all scores. Everything else used everyone."
            )
            notes.append(Note("items_from_subsample", message))
        if not self.scores.posterior.converged:
            message = "The latent-trait model did not converge. Compare with other methods."
            notes.append(Note("model_not_converged", message, "warning"))
        # Wilson and Hilferty's cube root makes chi-square nearly normal.
        variance = 2 / (9 * fit.df)
        z = ((fit.chi_square / fit.df) ** (1 / 3) - 1 + variance) / np.sqrt(variance)
        beyond_chance = (z > _NORMAL_LIMIT) | (fit.largest_gap**2 * fit.examinees > _GAP_LIMIT**2)
        poor = beyond_chance & (fit.largest_gap > _MISFIT)
        if poor.any():
            message = (
                f"The latent-trait model fits group {' and '.join(fit.index[poor])} poorly: its "
                f"cumulative shares are off by up to {fit.largest_gap.max():.1%}. Look for a "
                "mixed or selected group, a second skill or lumps in the scores."
            )
            notes.append(Note("model_misfit", message, "warning"))
        return (*notes, *self._assumption_notes(), *self._table[1])

    def _assumption_notes(self) -> tuple[Note, ...]:
        """How much hangs on why the groups differ, which the data cannot tell."""
        x, y = (p for _, p in self.tables)
        by_anchor = equipercentile(*post_stratify(x, y, np.ones(()))[:2])
        by_ability = self.scores.population(self.scores.posterior.mode).conversion()
        shift = (
            float((by_anchor - by_ability) @ x.sum(axis=1)) * self.lattice.total * self.data.step
        )
        size = abs(shift) / np.sqrt(self.data.moments[1].variance)
        message = (
            "The groups differ, and are taken to differ in ability. If instead they were picked by "
            f"their anchor scores, equivalents should be {abs(shift):.1f} points "
            f"{'higher' if shift > 0 else 'lower'} on average, as in frequency estimation. "
            "Standard errors do not cover this choice."
        )
        level: Level = "warning" if size > _ASSUMPTION_MATTERS[1] else "info"
        return note_where(size > _ASSUMPTION_MATTERS[0], "assumption_matters", message, level)


def _shrunk_conversion(model: ScoreModel | ItemModel) -> Array:
    return model.population(model.posterior.shrunk()).conversion()


def _obstacle(data: NeatData) -> str:
    """Why the item model cannot be fitted, or nothing if it can."""
    x, y = data.x_items, data.y_items
    if x is None or y is None or not data.has_responses:
        unused = " (item parameters, whose precision is unknown, are not used)"
        return "There are no item responses" + unused * data.has_parameters
    if not (x.dichotomous and y.dichotomous and data.step == 1):
        return "Some items are not scored 0 or 1"
    if min(len(x.names), len(y.names)) == x.anchor.size:
        return "A form has no items besides the anchor"
    if len(x.names) + len(y.names) - x.anchor.size > _MOST_ITEMS:
        return f"There are more than {_MOST_ITEMS} items"
    return ""


def _chi_square(counts: Array, probabilities: Array, *, axis: int) -> tuple[float, int]:
    """Pearson's statistic for a margin, with thin scores pooled, and its degrees of freedom."""
    observed = counts.sum(axis=axis)
    expected = proportions(probabilities.sum(axis=axis)) * observed.sum()
    full = expected >= 1
    rest = (observed[~full].sum() - expected[~full].sum()) ** 2 / max(expected[~full].sum(), 1)
    squares = ((observed - expected)[full] ** 2 / expected[full]).sum() + rest
    # The model spends about three parameters on each margin.
    return float(squares), max(int(full.sum()) - 3, 1)
