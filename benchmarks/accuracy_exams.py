"""The exams of the accuracy benchmark. Each is drawn afresh in every replication.

3E+ was developed on ADM's new form and on PISA booklets 1, 3, 5, 6 and 7. None of those is here.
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
    """One sample, the true conversion, and group X's true score distribution."""

    data: eq.NeatData
    truth: Array
    shares: Array

    def squared_error(self, equated: Array) -> float:
        return float((equated - self.truth) ** 2 @ self.shares)


Exam = Callable[[int, float, float | None, np.random.Generator], Case]


@cache
def _frames(source: str) -> list[pd.DataFrame]:
    if source == "adm":
        return [eq.datasets.adm_responses()[1]]
    booklets = eq.datasets.pisa_responses()
    frames = [booklets[number].dropna() for number in HELD_OUT_BOOKLETS]
    if source == "pisa":
        return [frame.loc[:, frame.max() == 1] for frame in frames]
    # Adding neighbouring items in threes makes tasks of several points from real responses.
    tasks = [frame.T.groupby(np.arange(frame.shape[1]) // 3).sum().T for frame in frames]
    return tasks


def _pseudo(
    source: str,
    n: int,
    group_gap: float,
    form_gap: float | None,
    rng: np.random.Generator,
    **layout: Any,
) -> Case:
    frames = _frames(source)
    frame = frames[rng.integers(len(frames))]
    test = eq.pseudo_test(frame, group_gap=group_gap, form_gap=form_gap, rng=rng, **layout)
    return Case(test.sample(n, rng=rng), test.truth.equated, test.x_distribution)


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
    x, y = (joint_distribution(p, weights[0], scored, anchor) @ to_x for p in chances)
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
EXAMS: dict[str, Exam] = {
    "adm": partial(_pseudo, "adm"),
    "pisa": partial(_pseudo, "pisa", unique_items=15, anchor_items=8),
    "adm_matched": partial(_pseudo, "adm"),
    "adm_external": partial(
        _pseudo, "adm", unique_items=(30, 36), anchor_items=20, anchor="external"
    ),
    "pisa_tasks": partial(_pseudo, "pisa_tasks", unique_items=5, anchor_items=3),
    **{kind: partial(_simulated, kind) for kind in SIMULATED},
}


def draw(exam: str, n: int, group_gap: float, form_gap: float | None, *seed: int) -> Case:
    """One replication. Either group may be the abler, and either form the harder."""
    condition = [list(EXAMS).index(exam), n, round(100 * group_gap), round(100 * (form_gap or 0))]
    rng = np.random.default_rng([*seed, *condition])
    group_sign, form_sign = rng.choice([-1, 1], 2).tolist()
    return EXAMS[exam](n, group_gap * group_sign, form_gap and form_gap * form_sign, rng)
