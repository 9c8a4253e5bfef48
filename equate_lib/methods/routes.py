"""The distributions that an equipercentile method links, and how it depends on the tables.

Percentile ranks and kernels share these three routes from X to Y. Everything is in steps.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from equate_lib._util.arrays import Array
from equate_lib.data import NeatData
from equate_lib.data.distributions import proportions
from equate_lib.data.tables import anchor_margin, total_margin
from equate_lib.methods.continuous import Continuous
from equate_lib.methods.sensitivity import Influence, Sensitivity
from equate_lib.methods.synthetic import Weight, synthetic_distributions, synthetic_weight
from equate_lib.notes import Note
from equate_lib.smoothing.presmoothing import Presmoothed, Smoothing, presmooth


@dataclass(frozen=True, eq=False)
class Route:
    """A way from X to Y.

    Attributes:
        data: The observed data.
        tables: Their tables after smoothing.
        stops: Distributions in pairs; the first of each pair is equated to the second.
        notes: What the smoothing and the reweighting have to say.
        weight: Group X's share, if the distributions are those of a synthetic population.
    """

    data: NeatData
    tables: Presmoothed
    stops: dict[str, Array]
    notes: tuple[Note, ...]
    weight: Array | None = None

    @classmethod
    def direct(cls, data: NeatData, smoothing: Smoothing) -> Self:
        """Equivalent groups: X to Y."""
        tables = presmooth(data, smoothing)
        stops = {"x": total_margin(tables.x), "y": total_margin(tables.y)}
        return cls(data, tables, stops, tables.notes)

    @classmethod
    def stratified(cls, data: NeatData, smoothing: Smoothing, weight: Weight) -> Self:
        """X to Y in the synthetic population."""
        x, y, notes = synthetic_distributions(data, weight, smoothing)
        tables = presmooth(data, smoothing)
        return cls(data, tables, {"x": x, "y": y}, notes, synthetic_weight(data, weight))

    @classmethod
    def chained(cls, data: NeatData, smoothing: Smoothing) -> Self:
        """X to the anchor in group X, then the anchor to Y in group Y."""
        tables = presmooth(data, smoothing)
        stops = {
            "x": total_margin(tables.x),
            "x_anchor": anchor_margin(tables.x),
            "y_anchor": anchor_margin(tables.y),
            "y": total_margin(tables.y),
        }
        return cls(data, tables, stops, tables.notes)

    def reversed(self) -> Self:
        """The same route from Y to X."""
        tables, stops = self.tables, [*self.stops.values()]
        return replace(
            self,
            data=self.data.swapped(),
            tables=replace(tables, x=tables.y, y=tables.x, fits=tables.fits[::-1]),
            stops=dict(zip(self.stops, stops[::-1], strict=True)),
            weight=None if self.weight is None else 1 - self.weight,
        )

    def sensitivity(self, curves: Sequence[Continuous]) -> Sensitivity:
        """The delta method for one data set, with one continuous curve for each stop."""
        points = np.arange(self.stops["x"].size, dtype=float)
        gradients: list[Array] = []
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            for source, target in zip(curves[::2], curves[1::2], strict=True):
                # G(e) = F(x), so g de = dF + f dx - dG.
                d_source, f = source.derivatives(points, as_target=False)
                points = source.equate(target, points)
                d_target, g = target.derivatives(points, as_target=True)
                terms = [*(f[:, None] * earlier for earlier in gradients), d_source, -d_target]
                gradients = [term / g[:, None] for term in terms]
            influences = self._influences(dict(zip(self.stops, gradients, strict=True)))
            return Sensitivity.of(self.data, self.tables, influences).scaled(self.data.step)

    def _influences(self, gradients: dict[str, Array]) -> list[Influence]:
        """Each group's influence, from the gradients (M, K + 1) with respect to the stops."""
        tables = {"x": self.tables.x, "y": self.tables.y}
        ones = np.ones(self.tables.x.shape[-1])
        if self.weight is None:
            none = np.zeros((len(gradients["x"]), ones.size))
            return [Influence(gradients[g], ones, gradients.get(f"{g}_anchor", none)) for g in "xy"]

        shares = {"x": self.weight, "y": 1 - self.weight}
        anchors = {g: proportions(anchor_margin(table)) for g, table in tables.items()}
        target = shares["x"] * anchors["x"] + shares["y"] * anchors["y"]
        totals, ratios, means = {}, {}, {}
        for g, table in tables.items():
            seen = anchors[g] > 1e-290
            centred = gradients[g] - (gradients[g] @ self.stops[g])[:, None]
            totals[g] = centred / target[seen].sum()
            ratios[g] = np.where(seen, target / anchors[g], 0)
            means[g] = totals[g] @ np.where(seen, table / anchor_margin(table), 0)
        # An examinee moves their own form's distribution given the anchor, and the anchor's own.
        both = means["x"] + means["y"]
        return [
            Influence(totals[g], ratios[g], shares[g] * both - means[g] * ratios[g]) for g in "xy"
        ]


def follow(curves: Sequence[Continuous]) -> Array:
    """Carry every score on the first curve through each pair of curves in turn."""
    points = curves[0].equate(curves[1], None)
    return points if len(curves) == 2 else curves[2].equate(curves[3], points)
