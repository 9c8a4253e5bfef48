"""What is known of a form's items: their roles, responses and IRT parameters."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, TypeAlias

import numpy as np

from equate_lib._util.arrays import Array, frozen
from equate_lib._util.text import listed
from equate_lib.data.categories import UNKNOWN, coded
from equate_lib.data.item_scores import off_step
from equate_lib.data.parameters import ItemParameters, unique_names
from equate_lib.errors import InputError, Setting
from equate_lib.notes import Note

AnchorItems: TypeAlias = Sequence[Any] | Mapping[Any, Any] | None


@dataclass(frozen=True, eq=False, repr=False)
class FormItems:
    """Every item that one group was given, an external anchor's included.

    Attributes:
        names: The J item names.
        anchor: Positions of the anchor items, in the same order for both forms.
        scored: Positions of the items that count toward the total.
        points: The most that each item is worth (J,).
        responses: Item scores (..., N, J), with omitted items as 0, if known.
        parameters: The J items' parameters, on this form's own scale, if known.
    """

    names: tuple[str, ...]
    anchor: Array
    scored: Array
    points: Array
    responses: Array | None = None
    parameters: ItemParameters | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "anchor", frozen(self.anchor, np.intp))
        object.__setattr__(self, "scored", frozen(self.scored, np.intp))
        object.__setattr__(self, "points", frozen(self.points))
        if self.responses is not None:
            object.__setattr__(self, "responses", frozen(self.responses, self.responses.dtype))

    @classmethod
    def laid_out(
        cls, names: Sequence[str], anchor_names: Sequence[str], anchor_type: str, **known: Any
    ) -> Self:
        """Items whose roles follow from the anchor's names and type; one point each by default."""
        anchor = np.array([names.index(name) for name in anchor_names], dtype=np.intp)
        every = np.arange(len(names))
        scored = every if anchor_type == "internal" else np.setdiff1d(every, anchor)
        known.setdefault("points", np.ones(len(names)))
        return cls(tuple(names), anchor, scored, **known)

    @property
    def anchor_names(self) -> tuple[str, ...]:
        return tuple(self.names[j] for j in self.anchor)

    @property
    def dichotomous(self) -> bool:
        """Whether every item is scored 0 or 1."""
        whole = self.responses is None or self.responses.dtype.kind in "iub"
        return whole and bool((self.points == 1).all())

    def with_parameters(
        self, parameters: ItemParameters, form: str, max_scores: tuple[float, float], step: float
    ) -> Self:
        """These items with their parameters, which must account for both scales."""
        if unmatched := sorted(set(self.names) ^ set(parameters.names)):
            raise InputError(
                f"Form {form}'s responses and parameters name different items: "
                f"{listed(unmatched)}. Give both the same names."
            )
        parameters = parameters.take([parameters.names.index(name) for name in self.names])
        if self.responses is not None:
            parameters = scored_as(parameters, self.responses, self.points, f"Form {form}")
        worth = parameters.max[self.scored].sum(), parameters.max[self.anchor].sum()
        if not np.allclose(worth, max_scores):
            raise InputError(
                f"Form {form}'s parameters describe {worth[0]:g} scored and {worth[1]:g} anchor "
                f"points, but the scales run to {max_scores[0]:g} and {max_scores[1]:g}. Give one "
                "row an item, an external anchor's included, with its weight if that is not 1."
            )
        if (between := off_step(parameters.scores, step).any(axis=1)).any():
            raise InputError(
                f"Form {form}'s parameters give {listed(np.array(self.names)[between])} scores "
                f"between the steps of {step:g}. Check each item's thresholds, weight and maximum."
            )
        return replace(self, parameters=parameters, points=parameters.max)

    def scores(self) -> tuple[Array, Array]:
        """Each examinee's total and anchor score, (..., N) each."""
        if self.responses is None:
            raise InputError("These data hold no item responses; use NeatData.from_responses.")
        return (
            self.responses[..., self.scored].sum(axis=-1, dtype=float),
            self.responses[..., self.anchor].sum(axis=-1, dtype=float),
        )

    def __repr__(self) -> str:
        return f"FormItems({len(self.names)} items, {self.anchor.size} in the anchor)"


def scored_as(
    parameters: ItemParameters, responses: Array, points: Array, owner: str
) -> ItemParameters:
    """The parameters of items worth `points`, with a category for every one of the responses.

    Programs know nothing of weights. So an item's scores are stretched to its worth if the
    responses bear that out, and are otherwise kept: its highest scores were then never obtained.
    """
    answers = responses.reshape(-1, len(parameters))
    stretched = parameters.scores * (points / parameters.max)[:, None]
    fits = (coded(answers, stretched) != UNKNOWN).all(axis=0)
    scores = np.where(fits[:, None], stretched, parameters.scores)
    unknown = coded(answers, scores) == UNKNOWN
    for j in np.flatnonzero(unknown.any(axis=0) | (np.nanmax(scores, axis=1) > points + 1e-9)):
        known, seen = (
            listed((f"{score:g}" for score in np.unique(values[values >= 0])), 12)
            for values in (scores[j], answers[:, j])
        )
        raise InputError(
            f"{owner}'s item {parameters.names[j]} has the scores {seen} out of {points[j]:g}, but "
            f"its parameters describe the scores {known}. Check that they are this item's. If "
            "the scores are weighted, declare the item's worth with ",
            Setting("item_max"),
            ".",
        )
    return replace(parameters, scores=scores, max=points)


def pair_anchor(
    x_names: Sequence[str], y_names: Sequence[str], anchor_items: AnchorItems
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The anchor's names on X and on Y, in the same order."""
    if anchor_items is None:
        shared = tuple(name for name in x_names if name in y_names)
        if not shared:
            raise InputError(
                "The two forms share no item name, so the anchor is unknown. Give the common "
                "items the same names, or pair them with anchor_items={'name on X': 'name on Y'}."
            )
        if len(shared) in (len(x_names), len(y_names)):
            raise InputError(
                "Every item of one form has a namesake on the other, so the names do not tell "
                "which items are the anchor. Name them with anchor_items=[...]."
            )
        return shared, shared
    if isinstance(anchor_items, str) or not np.iterable(anchor_items):
        raise InputError(f"anchor_items={anchor_items!r} must be a list of item names.")
    on_x = unique_names(anchor_items, "anchor_items")
    if not on_x:
        raise InputError("anchor_items is empty. Name the items that both groups took.")
    on_y = on_x
    if isinstance(anchor_items, Mapping):
        on_y = unique_names(anchor_items.values(), "anchor_items")
    for form, wanted, names in (("X", on_x, x_names), ("Y", on_y, y_names)):
        absent = [name for name in wanted if name not in names]
        if absent:
            raise InputError(
                f"anchor_items names {listed(absent)}, which form {form} does not have. "
                f"Its items are {listed(names)}."
            )
    return on_x, on_y


def counting_notes(names: Sequence[str], anchor: Sequence[str]) -> tuple[Note, ...]:
    """A warning if the anchor was picked from unnamed items, which people count from 1."""
    if "0" in anchor or any(name != str(j) for j, name in enumerate(names)):
        return ()
    message = (
        f"The items have no names, so they were counted from 0: anchor item {anchor[0]} is the one "
        f"that a count from 1 calls {int(anchor[0]) + 1}. Check this, or name the items."
    )
    return (Note("items_counted_from_zero", message, "warning"),)
