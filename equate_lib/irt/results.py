"""`Calibration`, the result of fitting an item response model."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from equate_lib._util.arrays import Array, Rng, generator
from equate_lib._util.validators import require_count
from equate_lib.data.parameters import LOGISTIC_D, ItemParameters
from equate_lib.errors import InputError
from equate_lib.irt.estimation import Solution
from equate_lib.irt.flags import calibration_notes, item_flags
from equate_lib.irt.information import covariance_factor
from equate_lib.irt.item_fit import item_by_score, item_fit
from equate_lib.irt.optimiser import Convergence
from equate_lib.irt.posterior import GUESSING, INTERCEPT, SLOPE
from equate_lib.irt.priors import Priors
from equate_lib.notes import Note


@dataclass(frozen=True, eq=False)
class Draws:
    """Plausible calibrations: `a`, `b` and `c` (R, J), and the group's `mean` and `sd` (R,)."""

    a: Array
    b: Array
    c: Array
    mean: Array
    sd: Array

    def probability(self, theta: ArrayLike) -> Array:
        """The chance of a right answer (R, Q, J), at abilities (Q,) or (R, Q)."""
        a, b, c = (values[:, None] for values in (self.a, self.b, self.c))
        with np.errstate(over="ignore"):
            return c + (1 - c) / (1 + np.exp(LOGISTIC_D * a * (b - np.asarray(theta)[..., None])))


@dataclass(frozen=True, eq=False, repr=False)
class Calibration:
    """Estimated item parameters, with the evidence for them.

    Standard errors, flags and item fit are computed when first asked for.
    """

    _solution: Solution
    _data_notes: tuple[Note, ...]

    @property
    def parameters(self) -> ItemParameters:
        """The estimates, with D = 1.7."""
        return self._solution.parameters

    @property
    def model(self) -> str:
        """The name of the model: "rasch", "2pl" or "3pl"."""
        return self._solution.settings.model

    @property
    def priors(self) -> Priors:
        """The priors asked for; each applies where its parameter is estimated."""
        return self._solution.settings.priors

    @property
    def mean(self) -> float:
        """The group's mean ability (group X's, of two): 0 unless something else sets the scale."""
        return float(self._solution.mode.point[-1, 0])

    @property
    def sd(self) -> float:
        """The SD of that group's ability: 1 unless something else sets the scale."""
        return float(np.exp(self._solution.mode.point[-1, 1]))

    @property
    def log_likelihood(self) -> float:
        """The marginal log-likelihood at the estimates."""
        return float(self._solution.mode.log_likelihood)

    @property
    def log_posterior(self) -> float:
        """What was maximised: the log-likelihood plus the log densities of the priors."""
        return float(self._solution.mode.value)

    @property
    def convergence(self) -> Convergence:
        """The search's record: `converged`, `iterations`, `remaining_gain` and `history`."""
        return self._solution.convergence

    @cached_property
    def _flags(self) -> dict[str, Array]:
        return item_flags(self._solution)

    @property
    def flags(self) -> pd.Series:
        """Each item's flags as text, such as "all_right" or "unrelated"; empty if it has none."""
        marks, index = self._flags, self.to_frame().index
        text = [" ".join(flag for flag in marks if marks[flag][j]) for j in range(index.size)]
        return pd.Series(text, index=index, name="flags")

    @cached_property
    def notes(self) -> tuple[Note, ...]:
        """What was left out, and what to doubt."""
        return (*self._data_notes, *calibration_notes(self._solution, self._flags))

    def to_frame(self) -> pd.DataFrame:
        """Columns a, b and c, one row an item, with `attrs["D"]` = 1.7."""
        return self.parameters.to_frame()

    @cached_property
    def _factor(self) -> tuple[Array, Array]:
        return covariance_factor(self._solution.posterior, self._solution.mode)

    def _natural_factor(self) -> Array:
        """The covariance factor of a, b and c by item, then the mean and SD: (3 J + 2, P)."""
        solution, (factor, unknown) = self._solution, self._factor
        posterior, point = solution.posterior, solution.mode.point
        slope, _, c = posterior.natural(point)
        by_slope, by_c = posterior.stretch(slope, c)
        factor = np.where(unknown[..., None], np.nan, factor)
        items = np.full((len(self.parameters), 3, factor.shape[-1]), np.nan)
        items[solution.modelled, 0] = factor[:-1, SLOPE] * by_slope[:, None] / LOGISTIC_D
        by_b = posterior.difficulty(point)[1][:, :2, None]
        items[solution.modelled, 1] = (factor[:-1, :2] * by_b).sum(axis=1)
        items[solution.modelled, 2] = factor[:-1, GUESSING] * by_c[:, None]
        return np.vstack([*items, factor[-1, 0], factor[-1, 1] * self.sd])

    @property
    def se(self) -> pd.DataFrame:
        """Standard errors of a, b and c: 0 if fixed, NaN if at a limit or not determined.

        They come from the curvature of the log-posterior, so they count the priors as evidence.
        """
        factor = self._natural_factor()[:-2]
        errors = np.sqrt((factor**2).sum(axis=1)) if factor.size else np.full(len(factor), np.nan)
        return pd.DataFrame(errors.reshape(-1, 3), self.to_frame().index, ["a", "b", "c"])

    @property
    def covariance(self) -> pd.DataFrame:
        """The estimates' covariance, labelled (item, "a") and so on, then ("group", "mean")."""
        labels = [(name, column) for name in self.parameters.names for column in "abc"]
        index = pd.MultiIndex.from_tuples([*labels, ("group", "mean"), ("group", "sd")])
        factor = self._natural_factor()
        return pd.DataFrame(factor @ factor.T, index=index, columns=index)

    def draw(self, size: int, *, rng: Rng = None) -> Draws:
        """Draw from the normal approximation to the posterior, within the parameters' limits."""
        solution, factor = self._solution, self._factor[0]
        posterior, size = solution.posterior, require_count("size", size)
        noise = generator(rng).standard_normal((factor.shape[-1], size))
        points = solution.mode.point + np.moveaxis(factor @ noise, -1, 0)
        points = points.clip(posterior.lower, posterior.upper)
        slope, intercept, guessing = posterior.natural(points)
        a, b, c = (np.tile(getattr(self.parameters, name), (size, 1)) for name in "abc")
        at = solution.modelled
        a[:, at], b[:, at], c[:, at] = slope / LOGISTIC_D, -intercept / slope, guessing
        return Draws(a, b, c, points[:, -1, 0], np.exp(points[:, -1, 1]))

    def learned_priors(self, *, strength: float = 5.0) -> Priors:
        """The normal priors on the items, moved toward what the items themselves show.

        This is one step of empirical Bayes; calibrate again with the result, and `start=` this.

        Args:
            strength: How many items the present priors count for.
        """
        if not 0 <= strength < np.inf:
            raise InputError(f"strength={strength!r} must be a number of items, from 0 up.")
        posterior, mode = self._solution.posterior, self._solution.mode
        free, point = posterior.free[:-1], mode.point[:-1]
        blocks = mode.curvature[:-1] * (free[:, None] & free[..., None])
        blocks = np.linalg.inv(blocks + np.eye(3) * np.where(free, 1e-6, 1)[:, None])
        variance = np.einsum("jii->ij", blocks)
        b, by_b = posterior.difficulty(mode.point)
        by_b = by_b * free
        # The mode of a lognormal lies one variance below the mean of its log.
        log_a = point[:, SLOPE] + variance[SLOPE] - np.log(LOGISTIC_D)
        learned = {}
        for name, values, spread, used in (
            ("log_a", log_a, variance[SLOPE], posterior.logged & (not posterior.tied)),
            ("logit_c", point[:, GUESSING], variance[GUESSING], posterior.logit),
            ("intercept", point[:, INTERCEPT], variance[INTERCEPT], free[:, INTERCEPT]),
            ("b", b, np.einsum("ji,jik,jk->j", by_b, blocks, by_b), free[:, INTERCEPT]),
        ):
            if (pair := getattr(self.priors, name)) is not None and used.any():
                count = used.sum() + strength
                mean = (values[used].sum() + strength * pair[0]) / count
                squares = ((values - mean) ** 2 + spread)[used].sum() + strength * pair[1] ** 2
                learned[name] = (mean, np.sqrt(squares / count))
        return replace(self.priors, **learned)

    def item_fit(self) -> pd.DataFrame:
        """One row an item: the test `s_x2`, its `df` and `p`, and the size of the misfit, `rmsd`.

        S-X2 compares right answers with the model's at each number-correct score, among examinees
        with no blanks. `rmsd` is the typical gap between the item's curve and the share right.
        """
        return item_fit(self._solution)

    def item_by_score(self, item: object) -> pd.DataFrame:
        """The evidence behind an item's S-X2: `score`, `examinees`, `observed` and `expected`."""
        return item_by_score(self._solution, item)

    def __repr__(self) -> str:
        sizes = " + ".join(f"{group.size:,.0f}" for group in self._solution.posterior.groups)
        lines = [
            f"Calibration: {self.model}, {len(self.parameters)} items, N = {sizes}",
            f"{self.convergence!r}; log-likelihood {self.log_likelihood:.2f}, "
            f"log-posterior {self.log_posterior:.2f}",
        ]
        if self._solution.posterior.estimates_group:
            whose = "Group X's ability" if len(self._solution.posterior.groups) > 1 else "Ability"
            lines.append(f"{whose}: mean {self.mean:z.3f}, SD {self.sd:.3f}")
        return "\n".join([*lines, *map(str, self.notes)])


@dataclass(frozen=True, eq=False, repr=False)
class ConcurrentCalibration(Calibration):
    """Both forms' items on one scale, on which group Y is N(0, 1).

    Attributes:
        x_positions: Where each of form X's items is in `parameters`.
        y_positions: Where each of form Y's is.
    """

    x_positions: Array
    y_positions: Array
    _form_names: tuple[tuple[str, ...], tuple[str, ...]]

    @cached_property
    def x(self) -> ItemParameters:
        """Form X's items, an external anchor's included."""
        return replace(self.parameters.take(self.x_positions), names=self._form_names[0])

    @cached_property
    def y(self) -> ItemParameters:
        """Form Y's items, an external anchor's included."""
        return replace(self.parameters.take(self.y_positions), names=self._form_names[1])
