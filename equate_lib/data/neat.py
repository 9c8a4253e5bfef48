"""`NeatData`, the input of every method."""

from collections.abc import Callable, Hashable
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from equate_lib._util.arrays import Array, frozen
from equate_lib._util.validators import require_choice
from equate_lib.data import building, usability
from equate_lib.data.items import AnchorItems, FormItems
from equate_lib.data.parameters import ParametersLike
from equate_lib.data.responses import ItemMax, score_forms
from equate_lib.data.scores import RowAccount, check_step, score_points
from equate_lib.data.tables import (
    GroupMoments,
    anchor_margin,
    describe_groups,
    group_moments,
    total_margin,
)
from equate_lib.errors import InputError
from equate_lib.notes import Note

T = TypeVar("T")

DESIGNS = ("neat", "random_groups", "single_group")
ANCHOR_TYPES = ("internal", "external")


@dataclass(frozen=True, eq=False, repr=False)
class NeatData:
    """Two groups' scores: group X took the new form, group Y the old, and both the anchor V.

    Build it with one of the `from_` methods. Scales start at 0, and the tables' shapes declare
    where they end. Leading axes, if any, are replications; `data[i]` is one of them.

    The simpler designs use the same type. Random groups have tables of one column. A single
    group has the X-by-Y table as `x_counts`, and its transpose as `y_counts`.

    Attributes:
        x_counts: Group X's counts by total and anchor score, (..., KX + 1, KV + 1).
        y_counts: Group Y's, (..., KY + 1, KV + 1).
        anchor: "internal" if it counts toward the total, "external" if not, "none" without one.
        design: "neat", "random_groups" or "single_group".
        step: The distance between neighbouring scores, on all three scales.
        x_items: Form X's items, with responses or parameters, if known.
        y_items: Form Y's.
        rows: What became of each form's rows.
        notes: What was assumed or left out. Every result repeats them.

    >>> data = NeatData.from_scores([1, 2, 4], [0, 1, 2], [2, 3, 3], [1, 1, 2],
    ...                             anchor="internal", max_scores=(4, 4, 2))
    >>> data.x_counts.shape
    (5, 3)
    """

    x_counts: Array
    y_counts: Array
    _: KW_ONLY
    anchor: str
    design: str = "neat"
    step: float = 1.0
    x_items: FormItems | None = None
    y_items: FormItems | None = None
    rows: tuple[RowAccount, ...] = ()
    notes: tuple[Note, ...] = ()
    _cache: dict[Hashable, Any] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        require_choice("design", self.design, DESIGNS)
        require_choice("anchor", self.anchor, ANCHOR_TYPES if self.design == "neat" else ["none"])
        object.__setattr__(self, "step", check_step(self.step))
        try:
            object.__setattr__(self, "x_counts", frozen(self.x_counts))
            object.__setattr__(self, "y_counts", frozen(self.y_counts))
        except (TypeError, ValueError):
            raise InputError("Count tables must be rectangular arrays of numbers.") from None
        usability.check_tables(self.x_counts, self.y_counts, self.design, self.anchor)

    @classmethod
    def from_scores(
        cls,
        x_total: ArrayLike,
        x_anchor: ArrayLike,
        y_total: ArrayLike,
        y_anchor: ArrayLike,
        *,
        anchor: str,
        max_scores: tuple[float, float, float] | None = None,
        step: float = 1.0,
        missing: Any = (),
    ) -> Self:
        """NEAT data from each examinee's total and anchor score.

        Args:
            anchor: "internal" or "external".
            max_scores: The most possible on X, Y and V, which must be given.
            step: 0.5 for half points, and so on.
            missing: Codes that mean no score. Such examinees, like those with a blank, are left
                out and counted.

        Errors name rows by their pandas labels, or by their positions from 0.
        """
        require_choice("anchor", anchor, ANCHOR_TYPES)
        x, y = (x_total, x_anchor), (y_total, y_anchor)
        return cls(**building.neat(x, y, anchor, max_scores, step, missing))._accepted()

    @classmethod
    def from_responses(
        cls,
        x_frame: pd.DataFrame,
        y_frame: pd.DataFrame,
        *,
        anchor: str,
        anchor_items: AnchorItems = None,
        item_max: ItemMax = None,
        step: float = 1.0,
        missing: Any = (),
    ) -> Self:
        """NEAT data from item scores, one row an examinee and one column an item.

        A blank is an omitted item and scores 0. A wholly blank row is an absentee, who is left
        out. Both are counted in the notes.

        Args:
            anchor: "internal" or "external".
            anchor_items: The anchor's names, or a mapping from names on X to names on Y. By
                default, the names that the frames share.
            item_max: What items are worth: one number, a mapping by name, or a pair of these for
                X and Y. An undeclared item is worth 1.
            step: 0.5 for half points, and so on.
            missing: Codes that mean no answer.
        """
        require_choice("anchor", anchor, ANCHOR_TYPES)
        step = check_step(step)
        options = {"anchor_items": anchor_items, "item_max": item_max, "missing": missing}
        forms = score_forms(x_frame, y_frame, anchor=anchor, step=step, **options)
        data = cls.from_items(forms.x, forms.y, anchor=anchor, step=step)
        return replace(data, rows=forms.rows, notes=forms.notes)._accepted()

    @classmethod
    def from_items(cls, x: FormItems, y: FormItems, *, anchor: str, step: float = 1.0) -> Self:
        """NEAT data from responses that are known to be clean, such as a simulation's batch."""
        return cls(**building.from_items(x, y, anchor, step))

    @classmethod
    def from_counts(
        cls,
        x_counts: ArrayLike,
        y_counts: ArrayLike,
        *,
        anchor: str,
        max_scores: tuple[float, ...] | None = None,
        step: float = 1.0,
    ) -> Self:
        """Data from total-by-anchor tables, or with anchor="none" from two frequency lists.

        Arrays must cover the whole scales. Tables with pandas labels, as from `crosstab` or
        `value_counts`, are read by label, and `max_scores` is then as in `from_scores`.
        """
        require_choice("anchor", anchor, [*ANCHOR_TYPES, "none"])
        data = cls(**building.from_counts(x_counts, y_counts, anchor, max_scores, step))
        return data if data.batch_shape else data._accepted()

    @classmethod
    def from_random_groups(
        cls,
        x_total: ArrayLike,
        y_total: ArrayLike,
        *,
        max_scores: tuple[float, float] | None = None,
        step: float = 1.0,
        missing: Any = (),
    ) -> Self:
        """Data from two equivalent groups, one a form. Options are as in `from_scores`."""
        return cls(
            **building.random_groups(x_total, y_total, max_scores, step, missing)
        )._accepted()

    @classmethod
    def from_single_group(
        cls,
        x_total: ArrayLike,
        y_total: ArrayLike,
        *,
        max_scores: tuple[float, float] | None = None,
        step: float = 1.0,
        missing: Any = (),
    ) -> Self:
        """Data from one group that took both forms. Options are as in `from_scores`."""
        return cls(**building.single_group(x_total, y_total, max_scores, step, missing))._accepted()

    def _accepted(self) -> Self:
        """These data with all their notes, unless no method could use them."""
        self.require_usable()
        notes = (*(note for account in self.rows for note in account.notes()), *self.notes)
        if self.design == "neat":
            notes += usability.link_warnings(self.anchor_frequencies, self.moments)
        return replace(self, notes=notes)

    def with_parameters(
        self, x: ParametersLike, y: ParametersLike, *, anchor_items: AnchorItems = None
    ) -> Self:
        """These data with each form's IRT parameters, an external anchor's items included.

        Give `ItemParameters`, calibrations, or frames that declare D. The anchor is found as in
        `from_responses`; with responses, parameters are matched to the items by name.
        """
        if self.design != "neat":
            raise InputError("Item parameters need NEAT data.")
        known = [i for i in (self.x_items, self.y_items) if i and self.has_responses]
        x_items, y_items, notes = building.parameters(
            (x, y), known, self.anchor, anchor_items, self.max_scores, self.step
        )
        return replace(self, x_items=x_items, y_items=y_items, notes=(*self.notes, *notes))

    def scores_only(self) -> Self:
        """The same tables, without responses or parameters."""
        return replace(self, x_items=None, y_items=None)

    def swapped(self) -> Self:
        """The same data with the forms' roles exchanged, for equating Y to X."""
        swapped = replace(
            self,
            x_counts=self.y_counts,
            y_counts=self.x_counts,
            x_items=self.y_items,
            y_items=self.x_items,
            rows=tuple(
                replace(a, form=form) for a, form in zip(self.rows[::-1], "XY", strict=False)
            ),
        )
        if not self.notes:
            return swapped
        message = "The forms were swapped; the notes that follow use their original names."
        return replace(swapped, notes=(Note("swapped", message), *self.notes))

    def as_random_groups(self) -> Self:
        """The total scores alone, on the assumption that the groups are equivalent."""
        return replace(
            self.scores_only(),
            x_counts=self.x_frequencies[..., None],
            y_counts=self.y_frequencies[..., None],
            anchor="none",
            design="random_groups",
        )

    def __getitem__(self, index: int | tuple[int, ...] | slice | Array) -> Self:
        """Some of a batch's replications."""
        if not self.batch_shape:
            raise TypeError("These data are one data set, not a batch of replications.")
        x_items, y_items = (
            replace(items, responses=items.responses[index])
            if items is not None and items.responses is not None
            else items
            for items in (self.x_items, self.y_items)
        )
        x, y = self.x_counts[index], self.y_counts[index]
        return replace(self, x_counts=x, y_counts=y, x_items=x_items, y_items=y_items)

    def shared(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Compute something from these data once, for every method that asks under `key`."""
        if key not in self._cache:
            self._cache[key] = compute()
        return self._cache[key]

    @property
    def batch_shape(self) -> tuple[int, ...]:
        """The replication axes: () for one data set."""
        return self.x_counts.shape[:-2]

    @property
    def x_scores(self) -> Array:
        """Every possible score on X."""
        return score_points(self.x_counts.shape[-2], self.step)

    @property
    def y_scores(self) -> Array:
        """Every possible score on Y."""
        return score_points(self.y_counts.shape[-2], self.step)

    @property
    def max_scores(self) -> tuple[float, float, float]:
        """The most possible on X, Y and the anchor (0 without one)."""
        anchor = self.x_counts.shape[-1] - 1 if self.design == "neat" else 0
        tops = (self.x_counts.shape[-2] - 1, self.y_counts.shape[-2] - 1, anchor)
        x, y, v = (k if self.step == 1 else float(score_points(k + 1, self.step)[k]) for k in tops)
        return x, y, v

    @property
    def x_frequencies(self) -> Array:
        """Group X's counts by total score, (..., KX + 1)."""
        return self.shared("x_frequencies", lambda: frozen(total_margin(self.x_counts)))

    @property
    def y_frequencies(self) -> Array:
        """Group Y's counts by total score, (..., KY + 1)."""
        return self.shared("y_frequencies", lambda: frozen(total_margin(self.y_counts)))

    @property
    def anchor_frequencies(self) -> tuple[Array, Array]:
        """Group X's and group Y's counts by anchor score, (..., KV + 1) each."""
        return self.shared(
            "anchor_frequencies",
            lambda: (frozen(anchor_margin(self.x_counts)), frozen(anchor_margin(self.y_counts))),
        )

    @property
    def moments(self) -> tuple[GroupMoments, GroupMoments]:
        """Group X's and group Y's sizes, means, variances and covariances."""
        x, y, step = self.x_counts, self.y_counts, self.step
        return self.shared("moments", lambda: (group_moments(x, step), group_moments(y, step)))

    @property
    def has_responses(self) -> bool:
        return all(i is not None and i.responses is not None for i in (self.x_items, self.y_items))

    @property
    def has_parameters(self) -> bool:
        return all(i is not None and i.parameters is not None for i in (self.x_items, self.y_items))

    @property
    def unusable(self) -> Array:
        """Which replications no method can equate, of shape (...)."""
        return self.shared("unusable", lambda: np.logical_or.reduce([*self._faults().values()]))

    def require_usable(self) -> None:
        """Refuse one data set that no method can equate, naming the cause."""
        for cause, applies in self._faults().items():
            if applies.any():
                raise InputError(cause)

    def _faults(self) -> dict[str, Array]:
        anchors = self.anchor_frequencies if self.design == "neat" else None
        totals = (self.x_frequencies, self.y_frequencies)
        return self.shared("faults", lambda: usability.faults(totals, anchors))

    def describe(self) -> pd.DataFrame:
        """Each group's size, moments (dividing by N) and range, for total and anchor."""
        if self.batch_shape:
            raise InputError("describe() takes one data set; pick a replication with data[i].")
        anchors = self.anchor_frequencies if self.design == "neat" else ()
        totals = self.x_frequencies, self.y_frequencies
        return describe_groups(totals, anchors, self.moments, self.step)

    def __repr__(self) -> str:
        x, y, v = self.max_scores
        sizes = [f"{np.mean(group.n):,.0f}" for group in self.moments]
        link = f"{self.anchor} anchor of {v:g}" if v else self.design.replace("_", " ")
        parts = [f"X out of {x:g} (N = {sizes[0]})", f"Y out of {y:g} (N = {sizes[1]})", link]
        parts += ["item responses"] * self.has_responses + ["item parameters"] * self.has_parameters
        parts += [f"{np.prod(self.batch_shape)} replications"] * bool(self.batch_shape)
        return "\n".join([f"NeatData: {', '.join(parts)}", *map(str, self.notes)])
