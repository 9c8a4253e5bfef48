"""`Calibration`, the result of fitting an item response model."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from equate_lib._util.arrays import Array, Rng, generator
from equate_lib._util.validators import require_count
from equate_lib.data.item_curves import category_chances
from equate_lib.data.parameters import LOGISTIC_D, ItemParameters
from equate_lib.errors import InputError
from equate_lib.irt.estimation import Solution
from equate_lib.irt.flags import calibration_notes, item_flags
from equate_lib.irt.information import covariance_factor
from equate_lib.irt.item_fit import item_by_score, item_fit
from equate_lib.irt.optimiser import Convergence
from equate_lib.irt.priors import Priors
from equate_lib.irt.specification import ModelLike
from equate_lib.notes import Note


@dataclass(frozen=True, eq=False)
class Draws:
    """Plausible calibrations.

    They have `a`, `b` and `c` (R, J), `thresholds` (R, J, K - 1), and the group's `mean` and `sd`.
    """

    a: Array
    b: Array
    c: Array
    mean: Array
    sd: Array
    thresholds: Array

    def probability(self, theta: ArrayLike) -> Array:
        """The chance of a right answer (R, Q, J), at abilities (Q,) or (R, Q)."""
        if self.thresholds.shape[-1] > 1:
            raise InputError("Items with partial credit have no one chance of a right answer.")
        distances = np.atleast_2d(theta)[:, None] - self.b[..., None]
        logits = (LOGISTIC_D * self.a[..., None] * distances).reshape(self.a.size, 1, -1)
        right = category_chances(logits, self.c.ravel(), graded=False)[:, 1]
        return right.reshape(distances.shape).swapaxes(1, 2)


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
    def model(self) -> ModelLike:
        """The model, as it was asked for."""
        return self._solution.settings.model

    @property
    def priors(self) -> Priors:
        """The priors asked for; each applies where its parameter is estimated."""
        return self._solution.settings.priors

    @property
    def mean(self) -> float:
        """The group's mean ability (group X's, of two): 0 unless something else sets the scale."""
        return float(self._solution.means[0])

    @property
    def sd(self) -> float:
        """The SD of that group's ability: 1 unless something else sets the scale."""
        return float(self._solution.sds[0])

    @property
    def log_likelihood(self) -> float:
        """The marginal log-likelihood at the estimates."""
        return float(self._solution.mode.fit.value)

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
        """One row an item: a, b, c and any thresholds b1, b2, ..., with `attrs["D"]` = 1.7."""
        return self.parameters.to_frame()

    @cached_property
    def _factor(self) -> tuple[Array, Array]:
        return covariance_factor(self._solution.posterior, self._solution.mode)

    def _natural_factor(self) -> tuple[list[tuple[str, str]], Array]:
        """The labels of each item's parameters and the group's, and their covariance factor."""
        solution, (factor, unknown) = self._solution, self._factor
        posterior, model = solution.posterior, solution.posterior.items
        vector = solution.mode.fit.point[posterior.of_items]
        slope, _, c = model.natural(vector)
        by_slope, by_c = model.stretch(slope, c)
        factor = np.where(unknown[:, None], np.nan, factor if factor.size else unknown[:, None] * 0)
        slopes, guesses = factor[posterior.slopes], factor[posterior.guesses]
        _, b_by_slope, b_by_intercept = model.thresholds(vector)
        thresholds = slopes[model.item_of_step] * b_by_slope[:, None]
        thresholds += factor[posterior.intercepts] * b_by_intercept[:, None]
        rows = {(name, p): factor[0] * np.nan for name in self.parameters.names for p in "abc"}
        for j, name in enumerate(compress(self.parameters.names, solution.modelled)):
            own = thresholds[model.item_of_step == j]
            rows[name, "a"] = slopes[j] * by_slope[j] / LOGISTIC_D
            rows[name, "b"], rows[name, "c"] = own.mean(axis=0), guesses[j] * by_c[j]
            rows |= {(name, f"b{k}"): row for k, row in enumerate(own, 1) if len(own) > 1}
        rows |= {("group", "mean"): factor[0], ("group", "sd"): factor[1] * self.sd}
        return list(rows), np.array(list(rows.values()))

    @property
    def se(self) -> pd.DataFrame:
        """Standard errors of a, b, c and thresholds: 0 if fixed, NaN if at a limit or undetermined.

        They come from the curvature of the log-posterior, so they count the priors as evidence.
        """
        labels, factor = self._natural_factor()
        errors = pd.Series(np.linalg.norm(factor, axis=1), pd.MultiIndex.from_tuples(labels))[:-2]
        like = self.to_frame().filter(regex=r"^(a|b\d*|c)$")
        return errors.unstack().reindex(index=like.index, columns=like.columns)

    @property
    def covariance(self) -> pd.DataFrame:
        """The estimates' covariance, labelled (item, "a") and so on, then ("group", "mean")."""
        labels, factor = self._natural_factor()
        index = pd.MultiIndex.from_tuples(labels)
        return pd.DataFrame(factor @ factor.T, index=index, columns=index)

    def draw(self, size: int, *, rng: Rng = None) -> Draws:
        """Draw from the normal approximation to the posterior, within the parameters' limits."""
        solution, size = self._solution, require_count("size", size)
        posterior, model, at = solution.posterior, solution.posterior.items, solution.modelled
        factor = self._factor[0][posterior.leads]
        noise = generator(rng).standard_normal((factor.shape[-1], size))
        points = (solution.mode.point + (factor @ noise).T).clip(*posterior.limits[:2])
        vectors = posterior.spread(points, posterior.template)
        items, of_items = self.parameters, vectors[:, posterior.of_items]
        a, c, b = (np.repeat([values], size, 0) for values in (items.a, items.c, items.thresholds))
        slope, _, c[:, at] = model.natural(of_items)
        a[:, at], b[:, at] = slope / LOGISTIC_D, model.by_item(model.thresholds(of_items)[0])
        means, sds = posterior.ability(vectors)
        return Draws(a, np.nanmean(b, axis=-1), c, means[:, 0], sds[:, 0], b)

    def learned_priors(self, *, strength: float = 5.0) -> Priors:
        """The normal priors on the items, moved toward what the items themselves show.

        This is one step of empirical Bayes; calibrate again with the result, and `start=` this.

        Args:
            strength: How many items the present priors count for.
        """
        if not 0 <= strength < np.inf:
            raise InputError(f"strength={strength!r} must be a number of items, from 0 up.")
        posterior, mode = self._solution.posterior, self._solution.mode
        model, free, vector = posterior.items, posterior.free, mode.fit.point
        variance, with_slope = np.zeros((2, vector.size))
        for at, blocks in mode.blocks[1:]:
            both = free[at][:, None] & free[at][..., None]
            ridge = np.eye(at.shape[1]) * np.where(free[at], 1e-6, 1)[:, None]
            inverse = np.linalg.inv(blocks * both + ridge) * both
            variance[at], with_slope[at] = np.einsum("jii->ji", inverse), inverse[:, 0]
        slopes, steps, guesses = posterior.slopes, posterior.intercepts, posterior.guesses
        b, by_slope, by_intercept = model.thresholds(vector[posterior.of_items])
        of_b = by_slope**2 * variance[slopes][model.item_of_step]
        of_b += by_intercept * (2 * by_slope * with_slope[steps] + by_intercept * variance[steps])
        # The mode of a lognormal lies one variance below the mean of its log.
        log_a = (vector - posterior.typical + variance)[slopes] - np.log(LOGISTIC_D)
        learned = {}
        for name, values, spread, used in (
            ("log_a", log_a, variance[slopes], model.logged & ~posterior.tied[slopes]),
            ("logit_c", vector[guesses], variance[guesses], model.logit),
            ("intercept", vector[steps], variance[steps], free[steps]),
            ("b", b, of_b, free[steps]),
        ):
            if (pair := getattr(self.priors, name)) is not None and used.any():
                count = used.sum() + strength
                mean = (values[used].sum() + strength * pair[0]) / count
                squares = ((values - mean) ** 2 + spread)[used].sum() + strength * pair[1] ** 2
                learned[name] = (mean, np.sqrt(squares / count))
        return replace(self.priors, **learned)

    def item_fit(self) -> pd.DataFrame:
        """One row an item: the test `s_x2`, its `df` and `p`, and the size of the misfit, `rmsd`.

        S-X2 compares the answers with the model's at each unweighted total, among examinees with
        no blanks. `rmsd` is the typical gap between the item's curve and the share of credit.
        """
        return item_fit(self._solution)

    def item_by_score(self, item: object) -> pd.DataFrame:
        """What lies behind S-X2: `score`, `examinees`, `observed`, `expected`, `se`."""
        return item_by_score(self._solution, item)

    def __repr__(self) -> str:
        sizes = " + ".join(f"{group.size:,.0f}" for group in self._solution.posterior.groups)
        lines = [
            f"Calibration: {self._solution.items.label}, {len(self.parameters)} items, N = {sizes}",
            f"{self.convergence!r}; log-likelihood {self.log_likelihood:.2f}, "
            f"log-posterior {self.log_posterior:.2f}",
        ]
        if self._solution.posterior.free[:2].any():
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
