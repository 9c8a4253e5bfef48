"""How the score tables depart from a latent-trait model, and how much of that to put back."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from equate_lib._util.arrays import Array
from equate_lib.data import NeatData
from equate_lib.data.distributions import equipercentile, proportions
from equate_lib.latent.abilities import LatentPopulation, softmax
from equate_lib.latent.item_model import ResponseModel
from equate_lib.latent.score_model import ScoreModel
from equate_lib.methods.synthetic import post_stratify
from equate_lib.notes import Level, Note, note_where

# How many examinees the model's table may be worth against the observed one; all equally likely.
_MODEL_WORTH = np.geomspace(100, 30_000, 12)
_MISFIT = 0.03
# The 0.1% points of the normal distribution and of Kolmogorov's.
_NORMAL_LIMIT, _GAP_LIMIT = 3.09, 1.95
# In SDs of form Y: when the choice of assumption is worth a remark, and when a warning.
_ASSUMPTION_MATTERS = (0.1, 0.3)


@dataclass(frozen=True, eq=False)
class Misfit:
    """A model's population against the data, both on the model's scales.

    Attributes:
        shares: How much of each group's departure is taken to be real, from 0 to 1.
    """

    data: NeatData
    population: LatentPopulation
    shares: Array

    @classmethod
    def of(
        cls, model: ScoreModel | ResponseModel, data: NeatData, shares: Array | None = None
    ) -> "Misfit":
        population = model.population(model.posterior.mode)
        if shares is None:
            pairs = _tables(data, population)
            sizes = np.array([counts.sum() for counts, _ in pairs])
            squares, freedom = np.array([_chi_square(*pair, axis=1) for pair in pairs]).T
            inflation = 1 + sizes / _MODEL_WORTH[:, None]
            evidence = -(squares / inflation + freedom * np.log(inflation)).sum(axis=1) / 2
            shares = softmax(evidence) @ (1 - 1 / inflation)
        return cls(data, population, shares)

    def correction(self) -> Array:
        """How far frequency estimation moves when the fitted tables move toward the observed."""
        x, y = (
            np.stack([p, p + share * (counts / counts.sum() - p)])
            for (counts, p), share in zip(
                _tables(self.data, self.population), self.shares, strict=True
            )
        )
        before, after = equipercentile(*post_stratify(x, y, np.ones(2))[:2])
        return after - before

    def describe(self) -> pd.DataFrame:
        """How far the fitted tables are from the observed ones, one row a group."""
        rows = []
        for (counts, p), share in zip(
            _tables(self.data, self.population), self.shares, strict=True
        ):
            gaps = (counts / counts.sum() - p).cumsum(axis=0).cumsum(axis=1)
            squares, freedom = np.sum([_chi_square(counts, p, axis=axis) for axis in (0, 1)], 0)
            rows.append((round(counts.sum()), np.abs(gaps).max(), squares, int(freedom), share))
        columns = ["examinees", "largest_gap", "chi_square", "df", "residual_share"]
        return pd.DataFrame(rows, columns=columns, index=pd.Index(["X", "Y"], name="group"))

    def notes(self, points: float) -> tuple[Note, ...]:
        """A warning of a poor fit, and of the assumption. One of the model's steps is `points`."""
        fit = self.describe()
        # Wilson and Hilferty's cube root makes chi-square nearly normal.
        variance = 2 / (9 * fit.df)
        z = ((fit.chi_square / fit.df) ** (1 / 3) - 1 + variance) / np.sqrt(variance)
        beyond_chance = (z > _NORMAL_LIMIT) | (fit.largest_gap**2 * fit.examinees > _GAP_LIMIT**2)
        poor = beyond_chance & (fit.largest_gap > _MISFIT)
        message = (
            f"The latent-trait model fits group {' and '.join(fit.index[poor])} poorly: its "
            f"cumulative shares are off by up to {fit.largest_gap.max():.1%}. Look for a "
            "mixed or selected group, a second skill or lumps in the scores."
        )
        return (*note_where(poor.any(), "model_misfit", message), *self._assumption_notes(points))

    def _assumption_notes(self, points: float) -> tuple[Note, ...]:
        """How much hangs on why the groups differ, which the data cannot tell."""
        x, y = (p for _, p in _tables(self.data, self.population))
        by_anchor = equipercentile(*post_stratify(x, y, np.ones(()))[:2])
        steps = float((by_anchor - self.population.conversion()) @ x.sum(axis=1))
        size = abs(steps) * self.data.step / np.sqrt(self.data.moments[1].variance)
        message = (
            "The groups differ, and are taken to differ in ability. If instead they were picked by "
            f"their anchor scores, equivalents should be {abs(steps) * points:.1f} points "
            f"{'higher' if steps > 0 else 'lower'} on average, as in frequency estimation. "
            "Standard errors do not cover this choice."
        )
        level: Level = "warning" if size > _ASSUMPTION_MATTERS[1] else "info"
        return note_where(size > _ASSUMPTION_MATTERS[0], "assumption_matters", message, level)


def _tables(data: NeatData, population: LatentPopulation) -> list[tuple[Array, Array]]:
    """Each group's observed counts and fitted probabilities, by total and anchor score."""
    return [(data.x_counts, population.table(0, 0)), (data.y_counts, population.table(1, 1))]


def _chi_square(counts: Array, probabilities: Array, *, axis: int) -> tuple[float, int]:
    """Pearson's statistic for a margin, with thin scores pooled, and its degrees of freedom."""
    observed = counts.sum(axis=axis)
    expected = proportions(probabilities.sum(axis=axis)) * observed.sum()
    full = expected >= 1
    rest = (observed[~full].sum() - expected[~full].sum()) ** 2 / max(expected[~full].sum(), 1)
    squares = ((observed - expected)[full] ** 2 / expected[full]).sum() + rest
    # The model spends about three parameters on each margin.
    return float(squares), max(int(full.sum()) - 3, 1)
