"""Scores that only come in multiples, as when every question carries five marks."""

import math
from dataclasses import dataclass

import numpy as np

from equate_lib._util.arrays import Array
from equate_lib.data import FormItems, NeatData


@dataclass(frozen=True)
class Lattice:
    """How many steps apart the totals and the anchor scores that occur are.

    The models work on these coarser scales, so the marks that a question carries do not matter.
    """

    total: int
    anchor: int

    @classmethod
    def of(cls, data: NeatData) -> "Lattice":
        forms = [form for form in (data.x_items, data.y_items) if form is not None]
        if data.has_responses:
            total = math.gcd(*(_item_divisor(form, form.scored, data.step) for form in forms))
            anchor = math.gcd(*(_item_divisor(form, form.anchor, data.step) for form in forms))
        elif data.has_parameters:
            total = anchor = 1
        else:
            total = _divisor(data.x_frequencies, data.y_frequencies)
            anchor = _divisor(*data.anchor_frequencies)
        if data.anchor == "internal":
            total = anchor = math.gcd(total, anchor)
        return cls(total, anchor)

    def coarse(self, data: NeatData) -> NeatData:
        """The data without the scores that cannot occur."""
        if self == Lattice(1, 1):
            return data
        x, y = (table[:: self.total, :: self.anchor] for table in (data.x_counts, data.y_counts))
        return NeatData(x, y, anchor=data.anchor)

    def fine_tables(self, tables: Array) -> Array:
        """Coarse tables (..., K + 1, V + 1) on the declared scales."""
        *batch, rows, columns = tables.shape
        fine = np.zeros((*batch, (rows - 1) * self.total + 1, (columns - 1) * self.anchor + 1))
        fine[..., :: self.total, :: self.anchor] = tables
        return fine

    def fine_curve(self, curve: Array) -> Array:
        """A coarse conversion in the declared steps, with straight lines across the gaps."""
        points = np.arange((curve.size - 1) * self.total + 1) / self.total
        return self.total * np.interp(points, np.arange(curve.size), curve)


def _divisor(x: Array, y: Array) -> int:
    """The greatest common divisor of the scores obtained and the maximum scores."""
    return int(np.gcd.reduce(np.r_[np.flatnonzero(x), np.flatnonzero(y), x.size - 1, y.size - 1]))


def _item_divisor(form: FormItems, items: Array, step: float) -> int:
    """The greatest common divisor, in steps, of these items' worth and of the scores on them."""
    assert form.responses is not None
    divisor = int(np.gcd.reduce(np.rint(form.points[items] / step).astype(int)))
    if divisor > 1:
        scores = np.rint(np.unique(form.responses[:, items]) / step).astype(int)
        divisor = math.gcd(divisor, *scores)
    return divisor
