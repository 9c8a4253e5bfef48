"""Pseudo-tests: two forms cut from one real test, so that the true conversion is known."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from equate_lib._util.arrays import Array, Rng, frozen, generator
from equate_lib._util.text import listed
from equate_lib._util.validators import refusal, require_choice, require_count, require_number
from equate_lib.data import FormItems, NeatData
from equate_lib.data.conversion import Conversion
from equate_lib.data.distributions import equipercentile
from equate_lib.data.item_scores import item_frame, require_scores
from equate_lib.data.neat import ANCHOR_TYPES
from equate_lib.errors import InputError, Setting
from equate_lib.populations.faults import spoiled
from equate_lib.populations.grouping import gap_between, membership, selection

_FORM_GAP_TOLERANCE = 0.02
_MOST_POINTS = 100
_SWAPS = 2000


@dataclass(frozen=True, eq=False, repr=False)
class PseudoTest:
    """Two forms and two groups made from people who answered everything.

    Attributes:
        x: Form X's items, with everyone's responses.
        y: Form Y's.
        anchor: "internal" or "external".
        chance_of_x: Each person's chance of belonging to group X: 0 or 1 in real groups.
        step: The distance between neighbouring scores.
        faulty_items: The names of the anchor items that were given a fault on form X.
    """

    x: FormItems
    y: FormItems
    anchor: str
    chance_of_x: Array
    step: float = 1.0
    faulty_items: tuple[str, ...] = ()

    @property
    def x_items(self) -> tuple[str, ...]:
        """The names of the items that only form X has."""
        return tuple(name for name in self.x.names if name not in self.anchor_items)

    @property
    def y_items(self) -> tuple[str, ...]:
        """The names of the items that only form Y has."""
        return tuple(name for name in self.y.names if name not in self.anchor_items)

    @property
    def anchor_items(self) -> tuple[str, ...]:
        return self.x.anchor_names

    @property
    def x_distribution(self) -> Array:
        """The share of group X at each score on form X."""
        return self._in_group_x(self.x)

    @property
    def truth(self) -> Conversion:
        """The equipercentile function in group X, whose scores on both forms are known.

        It runs from form X as it was given, faults included, to a sound form Y.
        """
        x, y = self._in_group_x(self.x), self._in_group_x(self.y)
        scores, equated = self.step * np.arange(x.size), self.step * equipercentile(x, y)
        y_max = self.step * (y.size - 1)
        return Conversion(scores, equated, y_max=y_max, method="truth")

    @property
    def group_gap(self) -> float:
        """Group Y's mean minus group X's, in SDs, averaged over the two forms."""
        return gap_between(self.chance_of_x, np.stack([self.x.scores()[0], self.y.scores()[0]]))

    @property
    def form_gap(self) -> float:
        """How much harder form X is than form Y, in SDs of the proportion correct."""
        x, y = (form.scores()[0] / form.points[form.scored].sum() for form in (self.x, self.y))
        return float((y.mean() - x.mean()) / np.sqrt((x.var() + y.var()) / 2))

    def sample(
        self, n: int | tuple[int, int], *, reps: int | None = None, rng: Rng = None
    ) -> NeatData:
        """Draw `n` people a group with replacement, and hide the form that each did not take."""
        batch = () if reps is None else (require_count("reps", reps),)
        forms = []
        groups = ((self.x, self.chance_of_x), (self.y, 1 - self.chance_of_x))
        streams = generator(rng).spawn(2)
        for (form, chance), size, stream in zip(groups, _pair("n", n), streams, strict=True):
            assert form.responses is not None
            rows = stream.choice(chance.size, (*batch, size), p=chance / chance.sum())
            forms.append(replace(form, responses=form.responses[rows]))
        return NeatData.from_items(forms[0], forms[1], anchor=self.anchor, step=self.step)

    def rmse(self, table: Conversion | ArrayLike) -> Any:
        """The root mean squared distance from the truth over group X, for each table."""
        equated = table.equated if isinstance(table, Conversion) else np.asarray(table, float)
        truth = self.truth.equated
        if equated.shape[-1:] != truth.shape:
            raise InputError(
                f"Form X has {truth.size} possible scores, but the table's shape is "
                f"{equated.shape}. Equate a sample of this pseudo-test."
            )
        return np.sqrt((equated - truth) ** 2 @ self.x_distribution)

    def to_frame(self) -> pd.DataFrame:
        """One row a score on X: its true equivalent, and its share of group X."""
        frame = self.truth.to_frame()[["score", "equated"]]
        return frame.assign(share=self.x_distribution)

    def _in_group_x(self, form: FormItems) -> Array:
        size = round(form.points[form.scored].sum() / self.step) + 1
        steps = np.rint(form.scores()[0] / self.step).astype(np.intp)
        shares = np.bincount(steps, self.chance_of_x, size)
        return shares / shares.sum()

    def __repr__(self) -> str:
        fault = f"; a constructed fault in {listed(self.faulty_items)}" if self.faulty_items else ""
        return (
            f"PseudoTest: {len(self.x_items)} and {len(self.y_items)} items with an {self.anchor} "
            f"anchor of {len(self.anchor_items)}; group gap {self.group_gap:z.2f} SD, form gap "
            f"{self.form_gap:z.2f} SD{fault}"
        )


def pseudo_test(
    responses: pd.DataFrame,
    *,
    unique_items: int | tuple[int, int] = 28,
    anchor_items: int = 12,
    anchor: str = "internal",
    anchor_from: Iterable[str] | None = None,
    group_gap: float = 0.0,
    groups: ArrayLike | None = None,
    form_gap: float | None = None,
    fault: str | None = None,
    faulty_items: int | None = None,
    fault_size: float | None = None,
    step: float = 1.0,
    rng: Rng = None,
) -> PseudoTest:
    """Cut two forms and an anchor at random from a test on which everyone answered every item.

    Unless real `groups` are given, the score on the items left over sets each person's chance of
    being in group X, so the groups differ in ability and not in their luck on the forms. One seed
    gives the same forms and groups with any fault, or none.

    Args:
        responses: Item scores, one row an examinee. An item is worth its highest score.
        unique_items: How many items each form has besides the anchor, or a pair for X and Y.
        anchor_items: How many the anchor has.
        anchor: Whether the anchor counts toward the totals: "internal" or "external".
        anchor_from: The names of the items that may be in the anchor. By default any may.
        group_gap: Group Y's mean minus group X's, in SDs of the total score.
        groups: Real groups, in place of `group_gap`: True for each person in group X, and False
            for each in group Y. A Series is matched to the responses by its index.
        form_gap: How much harder X is than Y, in SDs. Items are exchanged between the forms to
            come as near as they allow. By default the forms stay as they were dealt.
        fault: What goes wrong with the anchor on form X: "leak", "drift" or "miskey".
        faulty_items: How many anchor items have the fault; one by default.
        fault_size: For a leak, the share of people who get full marks on those items (0.5). For
            a drift, how many logits easier they become (1). For a wrong key, the share of wrong
            answers that it rewards (1/3); right answers get nothing.
        step: The distance between neighbouring scores: 0.5 for half points.

    Returns:
        The forms and groups, with the true conversion and a way to draw samples.

    Raises:
        InputError: If a response is blank or not a score, the test has too few items for the forms
            or the gap, a group is empty, or an option does not apply.

    >>> rng = np.random.default_rng(1)
    >>> frame = pd.DataFrame(rng.normal(size=(500, 1)) > rng.logistic(size=(500, 40)))
    >>> test = pseudo_test(frame, unique_items=10, anchor_items=5, group_gap=0.3, rng=1)
    >>> round(test.group_gap, 2), test.sample(50, rng=1).max_scores
    (0.3, (15, 15, 5))
    """
    require_choice("anchor", anchor, ANCHOR_TYPES)
    frame = item_frame(responses, "The test")
    names, scores = tuple(frame.columns), _item_scores(frame, require_number("step", step, above=0))
    sizes = (require_count("anchor_items", anchor_items), *_pair("unique_items", unique_items))
    require_number("group_gap", group_gap)
    require_number("form_gap", form_gap or 0)
    if groups is not None and group_gap:
        raise refusal("group_gap", group_gap, "does not apply: real groups have their own gap.")
    for name, value in {"faulty_items": faulty_items, "fault_size": fault_size}.items():
        if fault is None and value is not None:
            raise InputError(Setting(name, repr(value)), " needs a ", Setting("fault"), ".")
    if sum(sizes) + (group_gap != 0) > len(names):
        raise InputError(
            f"The forms and the anchor take {sum(sizes)} items, and a group gap needs some left "
            f"over, but the test has {len(names)}. Lower unique_items or anchor_items."
        )
    stream = generator(rng)
    order = _anchor_first(stream.permutation(len(names)), names, anchor_from, anchor_items)
    common, x, y, unused = np.split(order, np.cumsum(sizes))
    points = np.where(scores.any(axis=0), scores.max(axis=0), step).astype(float)
    if form_gap is not None:
        counted = common if anchor == "internal" else common[:0]
        _exchange_items(scores, points, (x, y, counted), form_gap, stream)
    forms = []
    for own in (x, y):
        columns = np.concatenate([common, own])
        labels = [names[j] for j in columns]
        known = {"points": points[columns], "responses": scores[:, columns]}
        forms.append(FormItems.laid_out(labels, labels[: common.size], anchor, **known))
    if groups is None:
        totals = np.stack([form.scores()[0] for form in forms])
        chance = selection(scores[:, unused].sum(axis=1, dtype=float), totals, group_gap)
    else:
        chance = membership(groups, frame.index)
    test = PseudoTest(forms[0], forms[1], anchor, frozen(chance), step)
    if fault is None:
        return test
    return _with_fault(test, fault, 1 if faulty_items is None else faulty_items, fault_size, stream)


def _pair(name: str, value: Any) -> tuple[int, int]:
    x, y = value if isinstance(value, tuple | list) and len(value) == 2 else (value, value)
    return require_count(name, x), require_count(name, y)


def _item_scores(frame: pd.DataFrame, step: float) -> Array:
    remedy = ", or declare half points with step="
    for _, column in frame.items():
        require_scores(column, "The test", _MOST_POINTS, step, remedy)
    if len(frame) < 2:
        raise InputError("A pseudo-test needs the responses of many examinees.")
    if (blank := frame.columns[frame.isna().any()]).size:
        raise InputError(f"Item {listed(blank)} has a blank. A pseudo-test needs every score.")
    scores = step * np.rint(frame.to_numpy(dtype=float) / step)
    return scores if (scores % 1).any() else scores.astype(np.int8)


def _anchor_first(order: Array, names: tuple[str, ...], allowed: Any, size: int) -> Array:
    """The shuffled items, led by the first `size` that may be in the anchor."""
    if allowed is None:
        return order
    if isinstance(allowed, str) or not np.iterable(allowed):
        raise refusal("anchor_from", allowed, "must be a list of item names.")
    pool = {str(name) for name in allowed}
    if unknown := sorted(pool - set(names)):
        raise InputError(Setting("anchor_from"), f" names {listed(unknown)}, which the test lacks.")
    if len(pool) < size:
        raise refusal("anchor_items", size, f"is more than the {len(pool)} that may be in it.")
    common = [j for j in order if names[j] in pool][:size]
    return np.concatenate([common, order[~np.isin(order, common)]])


def _with_fault(
    test: PseudoTest, fault: str, count: int, size: float | None, rng: np.random.Generator
) -> PseudoTest:
    """Spoil the first anchor items of form X. The anchor is in random order already."""
    if require_count("faulty_items", count) > test.x.anchor.size:
        raise refusal("faulty_items", count, f"is more than the anchor's {test.x.anchor.size}.")
    assert test.x.responses is not None
    bad, responses = test.x.anchor[:count], test.x.responses.copy()
    ability = np.delete(responses, bad, axis=1).sum(axis=1)
    responses[:, bad] = spoiled(responses[:, bad], test.x.points[bad], ability, fault, size, rng)
    x = replace(test.x, responses=responses)
    return replace(test, x=x, faulty_items=test.anchor_items[:count])


def _exchange_items(
    scores: Array,
    points: Array,
    parts: tuple[Array, Array, Array],
    target: float,
    rng: np.random.Generator,
) -> None:
    """Swap random pairs of unique items, in place, whenever that brings the gap nearer."""
    x, y, counted = parts
    means = scores.mean(axis=0)
    forms = [np.concatenate([own, counted]) for own in (x, y)]
    sd = np.sqrt(np.mean([np.var(scores[:, f].sum(axis=1) / points[f].sum()) for f in forms]))

    def miss() -> float:
        on_x, on_y = (
            (means[own].sum() + means[counted].sum()) / (points[own].sum() + points[counted].sum())
            for own in (x, y)
        )
        return float(abs((on_y - on_x) / sd - target))

    best = miss()
    for i, j in rng.integers((x.size, y.size), size=(_SWAPS, 2)):
        if best < _FORM_GAP_TOLERANCE:
            break
        x[i], y[j] = y[j], x[i]
        if (new := miss()) < best:
            best = new
        else:
            x[i], y[j] = y[j], x[i]
