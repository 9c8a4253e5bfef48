"""The latent-trait learner: shrunken models of the scores and the items, and what they miss."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from equate_lib._util.arrays import Array, frozen
from equate_lib._util.text import listed
from equate_lib.data import NeatData
from equate_lib.data.conversion import Conversion
from equate_lib.data.monotone import made_monotone
from equate_lib.ensembles.plus.misfit import Misfit
from equate_lib.ensembles.plus.supplied import with_supplied
from equate_lib.errors import FitError
from equate_lib.latent.anchor import AnchorFit, score_model, unit_shift
from equate_lib.latent.item_model import MOST_EXAMINEES, ResponseModel
from equate_lib.latent.lattice import Lattice
from equate_lib.latent.score_model import ScoreModel
from equate_lib.methods.registry import register
from equate_lib.notes import Note

LATENT_TRAIT = "latent_trait"

# The item model's share of the table: with items of one format, and where the score model cannot
# see that the anchor's items are of other kinds than the rest. Both were chosen on pseudo-tests.
_ITEM_MODEL_SHARE, _SHARE_IF_MIXED = 0.5, 0.75
_MOSTLY_COARSE = 0.9
_MOST_ITEMS = 600


@register(LATENT_TRAIT, batched=False, uses_responses=True)
def latent_trait(data: NeatData) -> Conversion:
    """Equipercentile equating in group X under Bayesian latent-trait models: 3E+'s own learner.

    e(x) = G^-1(F(x)), where F and G are the distributions that the models give group X on the
    two forms, averaged over a model of the score tables and one of the items. Anchor items that
    have leaked, drifted or been miskeyed lose their say. The method is this project's.
    """
    fit = LatentFit.of(data)
    return Conversion.of(data, fit.equated, notes=fit.notes, details=fit.details)


@dataclass(frozen=True, eq=False)
class LatentFit:
    """The score model of one data set and, from responses, the models of its items and anchor.

    Attributes:
        data: With only the anchor items that were kept.
        trusting: The fit that trusts every anchor item, if this one judges them.
    """

    data: NeatData
    scores: ScoreModel
    items: ResponseModel | None
    anchor: AnchorFit | None = None
    trusting: "LatentFit | None" = None

    @staticmethod
    def of(data: NeatData, *, judge_anchor: bool = True) -> "LatentFit":
        """The fit to these data, whose models are made once."""
        try:
            items = (
                None if _obstacle(data) else data.shared("items", lambda: ResponseModel.fit(data))
            )
            trusting = LatentFit(data, score_model(data), items)
            if not (judge_anchor and data.has_responses):
                return trusting
            anchor = AnchorFit.of(data)
        except np.linalg.LinAlgError as error:
            raise FitError(f"No latent-trait model fits these data: {error}.") from None
        shorter = LatentFit.of(anchor.trusted, judge_anchor=False)
        return replace(shorter, anchor=anchor, trusting=trusting)

    @cached_property
    def lattice(self) -> Lattice:
        return Lattice.of(self.data)

    @cached_property
    def misfit(self) -> Misfit:
        """How the score tables depart from the score model."""
        return Misfit.of(self.scores, self.lattice.coarse(self.data))

    def in_points(self, curve: Array) -> Array:
        """A model's conversion on the data's own scales."""
        return self.lattice.fine_curve(curve) * self.data.step

    @property
    def route(self) -> str:
        return "responses" if self.items and self.items.posterior.converged else "scores"

    @property
    def set_aside(self) -> tuple[str, ...]:
        return self.anchor.set_aside if self.anchor else ()

    @property
    def sound_anchor(self) -> float:
        """The probability that no anchor item is faulty; 1 where nothing can show it."""
        return float(np.prod(1 - self.anchor.shifts.faulty)) if self.anchor else 1.0

    @property
    def equated(self) -> Array:
        return self._table[0]

    @property
    def anchor_effect(self) -> Array:
        """The table minus the one that trusts every anchor item alike."""
        return self.equated - (self.trusting or self).equated

    @cached_property
    def _lumpy(self) -> bool:
        """Whether a few items make the scale finer than the rest's marks, as one half mark does.

        The score model spreads each score over that finer scale, and then understates the groups'
        gap. The item model knows what each item earns.
        """
        if not self.items or self.route != "responses":
            return False
        marks = self.items.items.marks
        coarse = ~(abs(np.diff(marks)) == 1).any(axis=1)
        return bool(np.average(coarse, weights=np.nanmax(marks, axis=1)) > _MOSTLY_COARSE)

    @cached_property
    def _table(self) -> tuple[Array, tuple[Note, ...]]:
        curve = shrunk_conversion(self.scores)
        if self.items and self.route == "responses":
            mixed = np.ptp(self.items.items.model.steps) > 0
            share = 1 if self._lumpy else _SHARE_IF_MIXED if mixed else _ITEM_MODEL_SHARE
            curve += share * (shrunk_conversion(self.items) - curve)
        curve += 0 if self._lumpy else self.misfit.correction()
        table, notes = with_supplied(self.data, self.in_points(curve))
        if self.anchor:
            table = table - self.anchor.excess * unit_shift(self.data, table)
        # The search's own error must not part identical forms from the identity, and so move a cut.
        whole = np.rint(table / self.data.step) * self.data.step
        table, moved = made_monotone(self.data, np.where(abs(table - whole) < 1e-7, whole, table))
        return table, (*notes, *moved)

    @property
    def details(self) -> dict[str, Any]:
        effect = frozen(self.anchor_effect)
        return {"route": self.route, "set_aside": self.set_aside, "anchor_effect": effect}

    @property
    def notes(self) -> tuple[Note, ...]:
        notes = list(self._anchor_notes())
        if self.route == "scores":
            cause = _obstacle(self.data) or "The item model did not converge"
            notes.append(Note("scores_route", f"{cause}, so total and anchor scores were used."))
        elif max(group.n for group in self.data.moments) > MOST_EXAMINEES:
            message = (
                f"The item model used {MOST_EXAMINEES:,} examinees a group at most, taken evenly "
                "from all scores. Everything else used everyone."
            )
            notes.append(Note("items_from_subsample", message))
        if not self.scores.posterior.converged:
            message = "The latent-trait model did not converge. Compare with other methods."
            notes.append(Note("model_not_converged", message, "warning"))
        points = self.lattice.total * self.data.step
        misfit = [
            n for n in self.misfit.notes(points) if n.code != "model_misfit" or not self._lumpy
        ]
        return (*notes, *misfit, *self._table[1])

    def _anchor_notes(self) -> tuple[Note, ...]:
        """Which anchor items lost their say, wholly or in part, and what that did."""
        if not self.anchor:
            return ()
        change = np.average(self.anchor_effect, weights=self.data.x_frequencies)
        effect = (
            f"That {'raised' if change > 0 else 'lowered'} candidates' equated scores by "
            f"{abs(change):.2f} points on average. Look for a leak, a wrong key or new wording."
        )
        if self.set_aside:
            message = f"Set aside from the anchor, as far out of line: {listed(self.set_aside)}."
            if self.data.anchor == "internal":
                effect += " The marks still count in the totals, so rescore if a key is wrong."
            return (Note("anchor_set_aside", f"{message} {effect}", "warning"),)
        if not (doubted := self.anchor.doubted):
            return ()
        message = f"Given less say in the anchor, as somewhat out of line: {listed(doubted)}."
        return (Note("anchor_doubted", f"{message} {effect}"),)


def shrunk_conversion(model: ScoreModel | ResponseModel) -> Array:
    return model.population(model.posterior.shrunk()).conversion()


def _obstacle(data: NeatData) -> str:
    """Why the item model cannot be fitted, or nothing if it can."""
    x, y = data.x_items, data.y_items
    if x is None or y is None or not data.has_responses:
        return "There are no item responses"
    if min(len(x.names), len(y.names)) == x.anchor.size:
        return "A form has no items besides the anchor"
    if len(x.names) + len(y.names) - x.anchor.size > _MOST_ITEMS:
        return f"There are more than {_MOST_ITEMS} items"
    return ""
