"""How a conversion moves with the sample: the algebra that all delta-method errors share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from equate_lib._util.arrays import Array
from equate_lib.data import NeatData
from equate_lib.notes import Note, note_where, score_ranges
from equate_lib.smoothing.loglinear import LogLinear, LogLinearFit
from equate_lib.smoothing.presmoothing import Presmoothed


@dataclass(frozen=True, eq=False)
class Influence:
    """The derivatives of M equated scores with respect to the shares in one group's table.

    That for cell (x, v) is total[:, x] * ratio[v] + anchor[:, v]. Written out in full they would
    not fit in memory for a long test.
    """

    total: Array
    ratio: Array
    anchor: Array

    def at(self, rows: Array, columns: Array) -> Array:
        return self.total[:, rows] * self.ratio[columns] + self.anchor[:, columns]

    def through(self, fit: LogLinearFit, model: LogLinear) -> tuple[Array, Array]:
        """Loadings (M, P) on the model's terms, and the terms (K + 1, V + 1, P).

        The fit sees the data only through these terms, made orthonormal under the fitted table.
        """
        p, cells = fit.fitted / fit.fitted.sum(), model.cells(fit.fitted.shape)
        design = model.terms(p.shape).design()
        triangle = np.asarray(np.linalg.qr(design * np.sqrt(p[cells])[:, None], mode="r"))
        terms = np.zeros((*p.shape, design.shape[1] - 1))
        terms[cells] = np.linalg.solve(triangle.T, design.T).T[:, 1:]
        weighted = terms * p[..., None]
        return self.total @ (self.ratio @ weighted) + self.anchor @ weighted.sum(axis=0), terms


@dataclass(frozen=True, eq=False)
class Sensitivity:
    """Loadings of M equated scores on independent errors of variance 1.

    Loadings add when conversions do, so the errors of averages and differences follow.

    Attributes:
        observed: (M, C), taking the observed tables as the population.
        modelled: (M, P), taking the fitted `models` as the population, if there are any.
        models: What `modelled` assumes.
    """

    observed: Array
    modelled: Array | None = None
    models: tuple[object, ...] = ()

    @classmethod
    def of(cls, data: NeatData, tables: Presmoothed, influences: Sequence[Influence]) -> Self:
        """From each group's influence on a conversion, through the smoothing if there was any."""
        paired = data.design == "single_group"
        values, loadings = [], []
        for g, (counts, influence) in enumerate(
            zip((data.x_counts, data.y_counts), influences, strict=True)
        ):
            rows, columns = np.nonzero(data.x_counts if paired else counts)
            if paired:
                rows, columns = (rows, columns)[g], np.zeros_like(rows)
            if tables.fits and (model := tables.fits[g].model):
                loading, terms = influence.through(tables.fits[g], model)
                values.append(loading @ terms[rows, columns].T)
                loadings.append(loading / np.sqrt(counts.sum()))
            else:
                values.append(influence.at(rows, columns))
        observed = cls.from_cells(data, [values[0] + values[1]] if paired else values)
        # Separate models of two margins say nothing of how one group's two scores go together.
        if paired or len(loadings) < 2:
            return observed
        models = tuple(fit.model for fit in tables.fits)
        return replace(observed, modelled=np.hstack(loadings), models=models)

    @classmethod
    def from_cells(cls, data: NeatData, values: Sequence[Array]) -> Self:
        """From the derivatives (M, cells) at each independent sample's occupied cells."""
        loadings = []
        for table, value in zip((data.x_counts, data.y_counts), values, strict=False):
            p = table[table > 0] / table.sum()
            loadings.append((value - (value @ p)[:, None]) * np.sqrt(p / table.sum()))
        return cls(np.hstack(loadings))

    @property
    def se(self) -> Array:
        """The standard errors (M,), under the models if there are any."""
        with np.errstate(over="ignore", invalid="ignore"):
            return np.linalg.norm(self.observed if self.modelled is None else self.modelled, axis=1)

    def scaled(self, factor: Array | float) -> Self:
        """The sensitivity of the conversion times one factor, or one for each score."""
        column = np.reshape(factor, (-1, 1))
        modelled = None if self.modelled is None else self.modelled * column
        return replace(self, observed=self.observed * column, modelled=modelled)

    def __add__(self, other: Self) -> Self:
        observed = self.observed + other.observed
        if self.modelled is None or other.modelled is None or self.models != other.models:
            return type(self)(observed)
        return replace(self, observed=observed, modelled=self.modelled + other.modelled)


def undefined_error_notes(scores: Array, se: Array) -> tuple[Note, ...]:
    """A warning where a distribution is so thin that dividing by it gave no standard error."""
    missing = ~np.isfinite(se)
    message = (
        f"The delta method gives no standard error at scores {score_ranges(scores, missing)}, "
        "where a distribution is all but empty. Use the bootstrap."
    )
    return note_where(missing.any(), "se_undefined", message)
