"""Pseudo-tests: two forms cut from one real test, so that the true conversion is known."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.optimize import brentq
from scipy.special import expit

from equate_lib._util.arrays import Array, Rng, frozen, generator
from equate_lib._util.text import listed
from equate_lib._util.validators import require_choice, require_count, require_number
from equate_lib.data import FormItems, NeatData
from equate_lib.data.conversion import Conversion
from equate_lib.data.distributions import equipercentile
from equate_lib.data.item_scores import item_frame, require_scores
from equate_lib.data.neat import ANCHOR_TYPES
from equate_lib.errors import InputError

_STEEPEST_SELECTION = 20.0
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
        chance_of_x: Each person's chance of belonging to group X.
    """

    x: FormItems
    y: FormItems
    anchor: str
    chance_of_x: Array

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
        """The equipercentile function in group X, whose scores on both forms are known."""
        x, y = self._in_group_x(self.x), self._in_group_x(self.y)
        return Conversion(np.arange(x.size), equipercentile(x, y), y_max=y.size - 1, method="truth")

    @property
    def group_gap(self) -> float:
        """Group Y's mean minus group X's, in SDs, averaged over the two forms."""
        return _group_gap(self.chance_of_x, np.stack([self.x.scores()[0], self.y.scores()[0]]))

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
            responses = form.responses[rows]
            forms.append(FormItems(form.names, form.anchor, form.scored, form.points, responses))
        return NeatData.from_items(forms[0], forms[1], anchor=self.anchor)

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
        size = round(form.points[form.scored].sum()) + 1
        shares = np.bincount(form.scores()[0].astype(np.intp), self.chance_of_x, size)
        return shares / shares.sum()

    def __repr__(self) -> str:
        return (
            f"PseudoTest: {len(self.x_items)} and {len(self.y_items)} items with an {self.anchor} "
            f"anchor of {len(self.anchor_items)}; group gap {self.group_gap:z.2f} SD, form gap "
            f"{self.form_gap:z.2f} SD"
        )


def pseudo_test(
    responses: pd.DataFrame,
    *,
    unique_items: int | tuple[int, int] = 28,
    anchor_items: int = 12,
    anchor: str = "internal",
    group_gap: float = 0.0,
    form_gap: float | None = None,
    rng: Rng = None,
) -> PseudoTest:
    """Cut two forms and an anchor at random from a test on which everyone answered every item.

    The score on the items left over sets each person's chance of being in group X, so the groups
    differ in ability and not in their luck on the forms.

    Args:
        responses: Whole item scores, one row an examinee. An item is worth its highest score.
        unique_items: How many items each form has besides the anchor, or a pair for X and Y.
        anchor_items: How many the anchor has.
        anchor: Whether the anchor counts toward the totals: "internal" or "external".
        group_gap: Group Y's mean minus group X's, in SDs of the total score.
        form_gap: How much harder X is than Y, in SDs. Items are exchanged between the forms to
            come as near as they allow. By default the forms stay as they were dealt.

    >>> rng = np.random.default_rng(1)
    >>> frame = pd.DataFrame(rng.normal(size=(500, 1)) > rng.logistic(size=(500, 40)))
    >>> test = pseudo_test(frame, unique_items=10, anchor_items=5, group_gap=0.3, rng=1)
    >>> round(test.group_gap, 2), test.sample(50, rng=1).max_scores
    (0.3, (15, 15, 5))
    """
    require_choice("anchor", anchor, ANCHOR_TYPES)
    names, scores = _item_scores(responses)
    sizes = (require_count("anchor_items", anchor_items), *_pair("unique_items", unique_items))
    require_number("group_gap", group_gap)
    require_number("form_gap", form_gap or 0)
    if sum(sizes) + (group_gap != 0) > len(names):
        raise InputError(
            f"The forms and the anchor take {sum(sizes)} items, and a group gap needs some left "
            f"over, but the test has {len(names)}. Lower unique_items or anchor_items."
        )
    stream = generator(rng)
    common, x, y, unused = np.split(stream.permutation(len(names)), np.cumsum(sizes))
    points = np.maximum(scores.max(axis=0), 1).astype(float)
    if form_gap is not None:
        counted = common if anchor == "internal" else common[:0]
        _exchange_items(scores, points, (x, y, counted), form_gap, stream)
    forms = []
    for own in (x, y):
        columns = np.concatenate([common, own])
        labels = [names[j] for j in columns]
        known = {"points": points[columns], "responses": scores[:, columns]}
        forms.append(FormItems.laid_out(labels, labels[: common.size], anchor, **known))
    totals = np.stack([form.scores()[0] for form in forms])
    chance = _selection(scores[:, unused].sum(axis=1, dtype=float), totals, group_gap)
    return PseudoTest(forms[0], forms[1], anchor, frozen(chance))


def _pair(name: str, value: Any) -> tuple[int, int]:
    x, y = value if isinstance(value, tuple | list) and len(value) == 2 else (value, value)
    return require_count(name, x), require_count(name, y)


def _item_scores(responses: Any) -> tuple[tuple[str, ...], Array]:
    frame = item_frame(responses, "The test")
    for _, column in frame.items():
        require_scores(column, "The test", _MOST_POINTS, 1, "")
    if len(frame) < 2:
        raise InputError("A pseudo-test needs the responses of many examinees.")
    if (blank := frame.columns[frame.isna().any()]).size:
        raise InputError(f"Item {listed(blank)} has a blank. A pseudo-test needs every score.")
    return tuple(frame.columns), np.rint(frame.to_numpy()).astype(np.int8)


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


def _group_gap(chance: Array, totals: Array) -> float:
    difference = totals @ (1 - chance) / (1 - chance).sum() - totals @ chance / chance.sum()
    return float(np.mean(difference / totals.std(axis=1)))


def _selection(unused: Array, totals: Array, gap: float) -> Array:
    """Chances of being in group X, logistic in the unused score, that give this gap."""
    if gap == 0:
        return np.full(unused.size, 0.5)
    standard = np.sign(gap) * (unused - unused.mean()) / (unused.std() or 1)

    def chances(slope: float) -> Array:
        return expit(-slope * standard)

    widest = np.sign(gap) * _group_gap(chances(_STEEPEST_SELECTION), totals)
    if not widest >= abs(gap):
        raise InputError(
            f"The unused items can part the groups by at most {max(widest, 0):.2f} SD, not "
            f"{abs(gap):g}. Lower group_gap, or leave more items unused."
        )
    return chances(brentq(lambda s: _group_gap(chances(s), totals) - gap, 0, _STEEPEST_SELECTION))
