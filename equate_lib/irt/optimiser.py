"""Climbing a log-posterior by limited-memory BFGS (Nocedal, 1980), within bounds.

A curvature that is cheap to come by scales the first guess at a step: EM's, or the covariance from
an earlier fit. The last few steps correct that guess, and a line search keeps every step uphill.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from equate_lib._util.arrays import Array

LONGEST_STEP = 2.0

_STEPS_REMEMBERED = 20
_FAR = 0.5
_ALL_BUT_ON = 1e-3
_BACKTRACKS = 20


@dataclass(frozen=True, eq=False)
class Evaluation:
    """A function's value and gradient at one point."""

    point: Array
    value: float
    gradient: Array


Here = TypeVar("Here", bound=Evaluation)
Step: TypeAlias = Callable[[Array], Array]
_Pair: TypeAlias = tuple[Array, Array, float]


class Limits(NamedTuple):
    """The bounds on a point's entries, and the curvature along each at an evaluation."""

    lower: Array
    upper: Array
    stiffness: Callable[[Any], Array]


@dataclass(frozen=True)
class Convergence:
    """How the search for the maximum ended.

    Attributes:
        converged: Whether `remaining_gain` fell below the tolerance.
        iterations: The steps taken.
        remaining_gain: How much the next step was predicted to add to the log-posterior.
        tolerance: The gain below which the search stops.
        history: The log-posterior at the start and after each step.
    """

    converged: bool
    iterations: int
    remaining_gain: float
    tolerance: float
    history: tuple[float, ...]

    def __repr__(self) -> str:
        return f"{'Converged' if self.converged else 'Not converged'} in {self.iterations} steps"


def fixed_scaling(covariance: Array) -> Callable[[Evaluation, Array], Step]:
    """The scaling by one approximate covariance, for a search without limits."""
    return lambda here, moving: lambda gradient: covariance @ gradient


def maximise(
    objective: Callable[[Array], Here],
    start: Array,
    scaling: Callable[[Here, Array], Step],
    *,
    tolerance: float,
    max_iterations: int = 200,
    limits: Limits | None = None,
    owners: Array | None = None,
) -> tuple[Here, Convergence]:
    """The objective's maximum, and the record of the search.

    Args:
        scaling: Given an evaluation and which entries may move, the map from a gradient to a step.
        tolerance: The search ends when the next step promises to gain less.
        owners: A number for each entry, the same for entries that belong to one item.
    """
    bounds = limits[:2] if limits else (-np.inf, np.inf)
    here = objective(start.clip(*bounds))
    history = [here.value]
    memory: list[_Pair] = []
    moving, to_bound = np.ones(start.size, dtype=bool), np.zeros(start.size)
    while True:
        if limits:
            pressed, to_bound = _pressed(limits, here)
            memory, moving = _forgetting(memory, moving & pressed), ~pressed
        step = _corrected(here.gradient * moving, scaling(here, moving), memory) + to_bound
        gain = float(here.gradient @ step) / 2
        if gain < tolerance or len(history) > max_iterations:
            break
        there = _line_search(objective, here, step, bounds)
        if there is None:
            if not memory:
                break
            memory = []
            continue
        change, response = there.point - here.point, here.gradient - there.gradient
        # A step that had to be shortened shows that the older ones mislead.
        if here.gradient @ change < 0.9 * gain:
            memory = memory[-1:]
        memory = memory[1 - _STEPS_REMEMBERED :] + _pairs([(change * moving, response * moving)])
        # What was learned about an item's curvature no longer holds once the item has moved far.
        if owners is not None and (far := np.abs(change) > _FAR).any():
            memory = _forgetting(memory, np.bincount(owners, far)[owners] > 0)
        here = there
        history.append(here.value)
    record = Convergence(
        gain < tolerance, len(history) - 1, gain, tolerance, tuple(map(float, history))
    )
    return here, record


def _pressed(limits: Limits, here: Evaluation) -> tuple[Array, Array]:
    """The entries that are on or all but on a bound and pushed at it, and their steps to it."""
    gap = np.where(here.gradient < 0, limits.lower, limits.upper) - here.point
    reach = np.abs(here.gradient) / (limits.stiffness(here) + 1e-30)
    pressed = np.abs(gap) <= np.minimum(reach, _ALL_BUT_ON)
    return pressed, np.where(pressed, gap, 0)


def _pairs(steps: list[tuple[Array, Array]]) -> list[_Pair]:
    """The steps along which the posterior curves downward, each with its inverse curvature."""
    curvatures = (float(change.dot(response)) for change, response in steps)
    return [(*step, 1 / k) for step, k in zip(steps, curvatures, strict=True) if k > 1e-14]


def _forgetting(memory: list[_Pair], entries: Array) -> list[_Pair]:
    if not entries.any():
        return memory
    return _pairs([(change * ~entries, response * ~entries) for change, response, _ in memory])


def _corrected(gradient: Array, first_guess: Step, memory: list[_Pair]) -> Array:
    """The two-loop recursion of limited-memory BFGS."""
    shares = []
    for change, response, scale in reversed(memory):
        shares.append(scale * change.dot(gradient))
        gradient = gradient - shares[-1] * response
    step = first_guess(gradient)
    for (change, response, scale), share in zip(memory, reversed(shares), strict=True):
        step += (share - scale * response.dot(step)) * change
    return step


def _line_search(
    objective: Callable[[Array], Here], here: Here, step: Array, bounds: tuple[Any, Any]
) -> Here | None:
    length = min(1.0, 2 * LONGEST_STEP / np.abs(step).max())
    # Near the top of a large sample's likelihood, a true gain can be lost in rounding.
    rounding = 4e-16 * abs(here.value)
    for _ in range(_BACKTRACKS):
        there = objective((here.point + length * step).clip(*bounds))
        promised = float(here.gradient @ (there.point - here.point))
        if promised > 0 and there.value - here.value > 1e-4 * promised - rounding:
            return there
        length *= 0.4
    return None
