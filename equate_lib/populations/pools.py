"""Simulated examinees, each with the score that a real administration never shows."""

from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from equate_lib._util.arrays import Array, frozen
from equate_lib.data import FormItems, ItemParameters, NeatData
from equate_lib.data.parameters import LOGISTIC_D

_RESPONSES_IN_CACHE = 30_000


def simulate_responses(items: ItemParameters, ability: Array, rng: np.random.Generator) -> Array:
    """Item scores (..., J), as small integers if they can be, for abilities of shape (...)."""
    theta, scores = ability.reshape(-1), np.nan_to_num(items.scores)
    small = items.max.max() < 128 and not (scores % 1).any()
    responses = np.empty((theta.size, len(items)), dtype=np.int8 if small else float)
    plain = (items.steps == 1) & (scores[:, :2] == (0, 1)).all(axis=1)
    others = None if plain.all() else items.take(~plain)
    logit = -LOGISTIC_D * np.stack([items.a, -items.a * items.thresholds[:, 0]])
    rows = max(1, _RESPONSES_IN_CACHE // len(items))
    for start in range(0, theta.size, rows):
        block, answers = theta[start : start + rows], responses[start : start + rows]
        luck = rng.random(answers.shape)
        # Studies spend much of their time here, so right-or-wrong items are worked out in place.
        chance = np.stack([block, np.ones_like(block)], axis=1) @ logit
        with np.errstate(over="ignore"):
            np.exp(chance, out=chance)
        chance += 1
        np.divide(1 - items.c, chance, out=chance)
        chance += items.c
        answers[:] = luck < chance
        if others is not None:
            reaching = others.category_probabilities(block)[..., :0:-1].cumsum(axis=-1)
            category = (luck[:, ~plain, None] < reaching).sum(axis=-1)
            answers[:, ~plain] = others.scores[np.arange(len(others)), category]
    return responses.reshape(*ability.shape, len(items))


def total_of(responses: Array, positions: Array) -> Array:
    """The total on the items at these positions, (...) for responses (..., J)."""
    chosen = np.zeros(responses.shape[-1], dtype=np.int32)
    chosen[positions] = 1
    whole = responses.dtype.kind == "i"
    return frozen(np.einsum("...j,j->...", responses, chosen), np.intp if whole else float)


@dataclass(frozen=True, eq=False, repr=False)
class Examinees:
    """One simulated group. Every attribute is an array with one entry an examinee.

    Attributes:
        ability: The ability that produced the answers.
        total: The total score on the group's own form.
        anchor: The anchor score.
    """

    ability: Array
    total: Array
    anchor: Array
    _other_items: ItemParameters
    _rng: np.random.Generator

    @classmethod
    def sitting(
        cls, ability: Array, own: FormItems, other: FormItems, rng: np.random.Generator
    ) -> tuple[Self, FormItems]:
        """These people's scores, and their own form with their responses."""
        assert own.parameters is not None
        assert other.parameters is not None
        responses = simulate_responses(own.parameters, ability, rng)
        total, anchor = (total_of(responses, at) for at in (own.scored, own.anchor))
        people = cls(frozen(ability), total, anchor, other.parameters.take(other.scored), rng)
        return people, replace(own, responses=responses, parameters=None)

    @cached_property
    def other_form(self) -> Array:
        """The total on the other form; for group X, the paper's x.y.

        It comes from a sitting of its own, so an internal anchor's items are answered afresh.
        """
        responses = simulate_responses(self._other_items, self.ability, deepcopy(self._rng))
        return total_of(responses, np.arange(len(self._other_items)))

    def __len__(self) -> int:
        return self.ability.size

    def __repr__(self) -> str:
        return f"Examinees({len(self):,} simulated)"


@dataclass(frozen=True, eq=False, repr=False)
class Pool:
    """Two simulated groups, drawn by `Population.pool`.

    Attributes:
        x: Group X's examinees.
        y: Group Y's.
        data: What an administration would see: each group's own form, with item responses.
    """

    x: Examinees
    y: Examinees
    data: NeatData

    def to_frame(self) -> pd.DataFrame:
        """One row an examinee: `group`, `ability`, `total`, `anchor` and `other_form`."""
        columns = ("ability", "total", "anchor", "other_form")
        groups = [
            pd.DataFrame({"group": name} | {column: getattr(group, column) for column in columns})
            for name, group in (("X", self.x), ("Y", self.y))
        ]
        return pd.concat(groups, ignore_index=True)

    def __repr__(self) -> str:
        return f"Pool of {len(self.x):,} simulated examinees in group X and {len(self.y):,} in Y"
