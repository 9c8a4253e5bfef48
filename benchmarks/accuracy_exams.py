"""The exams of the accuracy benchmark. Each is drawn afresh in every replication.

3E+ was developed on ADM's new form, on PISA booklets 1, 3, 5, 6 and 7, and on exams that are not
bundled. None of those is here.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

import equate_lib as eq
from equate_lib._util.arrays import Array
from equate_lib.data import FormItems
from equate_lib.data.distributions import equipercentile
from equate_lib.irt.scores import joint_distribution

HELD_OUT_BOOKLETS = (2, 4, 8, 9, 10, 11, 12, 13)
ANCHOR, OWN = 12, 28


@dataclass(frozen=True)
class Case:
    """One sample, the true conversion, group X's true score distribution and any faulty items."""

    data: eq.NeatData
    truth: Array
    shares: Array
    faulty_items: tuple[str, ...] = ()

    def squared_error(self, equated: Array) -> float:
        return float((equated - self.truth) ** 2 @ self.shares)


Exam = Callable[[int, float, float | None, np.random.Generator], Case]


@cache
def _frames(source: str) -> dict[int, pd.DataFrame]:
    if source == "adm":
        return {0: eq.datasets.adm_responses()[1]}
    booklets = eq.datasets.pisa_responses()
    return {number: _scored(booklets[number].dropna(), source) for number in HELD_OUT_BOOKLETS}


def _scored(frame: pd.DataFrame, source: str) -> pd.DataFrame:
    if source == "pisa":
        return frame.loc[:, frame.max() == 1]
    if source == "pisa_tasks":
        # Adding neighbouring items in threes makes tasks of several points from real responses.
        return frame.T.groupby(np.arange(frame.shape[1]) // 3).sum().T
    # Multiple choice counts double, and a unit's other items add up to one task.
    choice = frame.columns.intersection(_multiple_choice())
    tasks = frame.drop(columns=choice).T.groupby(lambda name: name.partition("q")[0]).sum().T
    return pd.concat([2 * frame[choice], tasks], axis=1)


@cache
def _multiple_choice() -> list[str]:
    return list(eq.datasets.pisa_items().query("format == 'mc' and points == 1").index)


@cache
def _real_group(kind: str, booklet: int) -> pd.Series:
    """Who speaks English at home, or who is at one of the stronger half of the schools."""
    students = eq.datasets.pisa_students()
    if kind == "language":
        return students[booklet]["language"] == "English"
    # Schools are ranked on the other booklets, so that nobody's own luck picks their group.
    others = {k: v.mean(axis=1) for k, v in eq.datasets.pisa_responses().items() if k != booklet}
    standard = pd.concat({k: (v - v.mean()) / v.std() for k, v in others.items()})
    means = standard.groupby(pd.concat(students)["school"]).mean()
    return students[booklet]["school"].isin(means.index[means > means.median()])


def _pseudo(
    source: str,
    n: int,
    group_gap: float,
    form_gap: float | None,
    rng: np.random.Generator,
    *,
    real_groups: str = "",
    choice_anchor: bool = False,
    **layout: Any,
) -> Case:
    frames = _frames(source)
    booklet = list(frames)[rng.integers(len(frames))]
    frame = frames[booklet]
    if real_groups:
        layout["groups"] = _real_group(real_groups, booklet) ^ (rng.random() < 0.5)
    if choice_anchor:
        layout["anchor_from"] = frame.columns.intersection(_multiple_choice())
    test = eq.pseudo_test(frame, group_gap=group_gap, form_gap=form_gap, rng=rng, **layout)
    return Case(test.sample(n, rng=rng), test.truth.equated, test.x_distribution, test.faulty_items)


def _abilities(kind: str, gap: float) -> tuple[Array, Array]:
    """A grid of two abilities (Q, 2), and each group's probabilities on it (2, Q)."""
    centres = np.array([-gap / 2, gap / 2])[:, None]
    if kind == "two_dimensions":
        axis = np.linspace(-4.5, 4.5, 31)
        grid = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)
        # The abilities correlate 0.6, and the groups differ half as much on the second.
        first, second = grid[:, 0] - centres, grid[:, 1] - centres / 2
        density = np.exp(-(first**2 - 1.2 * first * second + second**2) / (2 * 0.64))
    else:
        grid = np.repeat(np.linspace(-6, 6, 121)[:, None], 2, axis=1)
        z = grid[:, 0] - centres
        # A reflected gamma distribution of shape 4 has skewness -1.
        gamma = np.maximum(4 - 2 * z, 0)
        density = gamma**3 * np.exp(-gamma) if kind == "skewed" else np.exp(-(z**2) / 2)
    return grid, density / density.sum(axis=1, keepdims=True)


def _simulated(
    kind: str, n: int, group_gap: float, form_gap: float | None, rng: np.random.Generator
) -> Case:
    """Two forms of 40 random 3PL items with an internal anchor. The gaps are in ability units."""
    part = np.repeat(["v", "x", "y"], [ANCHOR, OWN, OWN])
    a, b = rng.lognormal(np.log(0.8), 0.3, part.size), rng.normal(0, 1, part.size)
    c = rng.uniform(0.1, 0.25, part.size)
    b += (form_gap or 0) * ((part == "x") - 0.5) * (part != "v")
    if kind == "weak_anchor":
        a[part == "v"] /= 2
    if kind == "easy_no_guessing":
        b, c = b - 1.3, 0 * c
    picked = kind == "picked_by_anchor"
    grid, weights = _abilities(kind, 0 if picked else group_gap)
    # One population, whose high scorers on the anchor tend to be sent to one of the forms.
    to_x = 1 / (1 + np.exp(picked * group_gap / 2 * (np.arange(ANCHOR + 1) - 7)))
    # Half of each form's own items measure the second ability, and a sixth of the anchor.
    second = np.arange(part.size) % np.where(part == "v", 6, 2) == 0
    chances, forms = [], []
    for g, form in enumerate("xy"):
        drift = (kind == "drifting_item" and form == "x") * (np.arange(part.size) == 1)
        logits = 1.7 * a * (grid[:, second.astype(int)] - b + drift)
        items = np.flatnonzero((part == "v") | (part == form))
        chances.append((c + (1 - c) / (1 + np.exp(-logits)))[:, items])
        people = chances[g][rng.choice(len(grid), n + picked * 9 * n, p=weights[g])]
        responses = (rng.random(people.shape) < people).astype(np.int8)
        if picked:
            in_x = rng.random(len(responses)) < to_x[responses[:, :ANCHOR].sum(axis=1)]
            responses = responses[in_x if form == "x" else ~in_x][:n]
        names = [f"{part[j]}{j}" for j in items]
        forms.append(FormItems.laid_out(names, names[:ANCHOR], "internal", responses=responses))
    scored, anchor = forms[0].scored, forms[0].anchor
    marks = np.tile([0, 1], (scored.size, 1))
    by_category = (np.stack([1 - p, p], axis=-1) for p in chances)
    x, y = (joint_distribution(p, weights[0], scored, anchor, marks) @ to_x for p in by_category)
    data = eq.NeatData.from_items(forms[0], forms[1], anchor="internal")
    return Case(data, equipercentile(x, y), x / x.sum())


SIMULATED = (
    "three_pl",
    "skewed",
    "two_dimensions",
    "weak_anchor",
    "drifting_item",
    "easy_no_guessing",
    "picked_by_anchor",
)
_PISA_LONG = partial(_pseudo, "pisa", unique_items=17, anchor_items=12)
_PISA_MIXED = partial(_pseudo, "pisa_mixed", unique_items=11, anchor_items=7)
# An exam's place here is part of its seed, so new ones go at the end.
EXAMS: dict[str, Exam] = {
    "adm": partial(_pseudo, "adm"),
    "pisa": partial(_pseudo, "pisa", unique_items=15, anchor_items=8),
    "adm_matched": partial(_pseudo, "adm"),
    "adm_external": partial(
        _pseudo, "adm", unique_items=(30, 36), anchor_items=20, anchor="external"
    ),
    "pisa_tasks": partial(_pseudo, "pisa_tasks", unique_items=5, anchor_items=3),
    **{kind: partial(_simulated, kind) for kind in SIMULATED},
    "adm_leak": partial(_pseudo, "adm", fault="leak", faulty_items=2),
    "adm_miskey": partial(_pseudo, "adm", fault="miskey"),
    "adm_drift": partial(_pseudo, "adm", fault="drift"),
    "schools": partial(_PISA_LONG, real_groups="school"),
    "languages": partial(_PISA_LONG, real_groups="language"),
    "schools_leak": partial(_PISA_LONG, real_groups="school", fault="leak", faulty_items=2),
    "mixed": _PISA_MIXED,
    "mixed_choice_anchor": partial(_PISA_MIXED, choice_anchor=True),
    "schools_mixed": partial(_PISA_MIXED, real_groups="school"),
    "schools_choice_anchor": partial(_PISA_MIXED, real_groups="school", choice_anchor=True),
}
FAULTY = ("adm_leak", "adm_miskey", "adm_drift", "schools_leak")
MIXED = ("pisa_tasks", "mixed", "mixed_choice_anchor", "schools_mixed", "schools_choice_anchor")
REAL_GROUPS = ("schools", "languages", "schools_leak", "schools_mixed", "schools_choice_anchor")


def draw(exam: str, n: int, group_gap: float, form_gap: float | None, *seed: int) -> Case:
    """One replication. Either group may be the abler, and either form the harder."""
    condition = [list(EXAMS).index(exam), n, round(100 * group_gap), round(100 * (form_gap or 0))]
    rng = np.random.default_rng([*seed, *condition])
    group_sign, form_sign = rng.choice([-1, 1], 2).tolist()
    return EXAMS[exam](n, group_gap * group_sign, form_gap and form_gap * form_sign, rng)
