"""Climbing the log-posterior: EM steps, accelerated by limited-memory BFGS.

One pass over the responses gives the exact gradient and the curvature that EM would use. That
curvature scales the first guess at a step, and the last few steps correct it for the information
that is missing because abilities are unknown. A line search keeps every step uphill.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from equate_lib._util.arrays import Array
from equate_lib.irt.posterior import GUESSING, SLOPE, Evaluation, Posterior

_Pair: TypeAlias = tuple[Array, Array, float]

_STEPS_REMEMBERED = 20
_FAR = 0.5
_ALL_BUT_ON = 1e-3
_LONGEST_STEP = 2.0
_C_DAMPING = 60
_BACKTRACKS = 20
_DIAGONAL = np.arange(3)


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


def maximise(
    posterior: Posterior, start: Array, tolerance: float, max_iterations: int
) -> tuple[Evaluation, Convergence]:
    """The posterior's mode within its bounds, and the record of the search."""
    here = posterior(start.clip(posterior.lower, posterior.upper))
    history = [here.value]
    memory: list[_Pair] = []
    moving = posterior.free
    while True:
        pressed, to_bound = _pressed(posterior, here)
        was_moving, moving = moving, posterior.free & ~pressed
        memory = _forgetting(memory, was_moving & ~moving)
        gradient = (here.gradient * moving).ravel()
        step = _corrected(gradient, _em_step(posterior, here, moving), memory)
        step = step.reshape(start.shape) + to_bound
        if posterior.tied:
            step[:-1, SLOPE] = step[:-1, SLOPE].mean()
        gain = float(np.vdot(here.gradient, step)) / 2
        if gain < tolerance or len(history) > max_iterations:
            break
        there = _line_search(posterior, here, step)
        if there is None:
            if not memory:
                break
            memory = []
            continue
        change, response = there.point - here.point, here.gradient - there.gradient
        # A step that had to be shortened shows that the older ones mislead.
        if np.vdot(here.gradient, change) < 0.9 * gain:
            memory = memory[-1:]
        latest = _pairs([((change * moving).ravel(), (response * moving).ravel())])
        # What was learned about an item's curvature no longer holds once the item has moved far.
        far = (np.abs(change).max(axis=1) > _FAR).repeat(3)
        memory = _forgetting(memory[1 - _STEPS_REMEMBERED :] + latest, far)
        here = there
        history.append(here.value)
    record = Convergence(
        gain < tolerance, len(history) - 1, gain, tolerance, tuple(map(float, history))
    )
    return here, record


def _pressed(posterior: Posterior, here: Evaluation) -> tuple[Array, Array]:
    """The entries that are on or all but on a bound and pushed at it, and their steps to it."""
    gap = np.where(here.gradient < 0, posterior.lower, posterior.upper) - here.point
    reach = np.abs(here.gradient) / (here.curvature[:, _DIAGONAL, _DIAGONAL] + 1e-30)
    pressed = np.abs(gap) <= np.minimum(reach, _ALL_BUT_ON)
    if posterior.tied:
        pressed[:-1, SLOPE] = pressed[:-1, SLOPE].all()
    return pressed, np.where(pressed, gap, 0)


def _pairs(steps: list[tuple[Array, Array]]) -> list[_Pair]:
    """The steps along which the posterior curves downward, each with its inverse curvature."""
    curvatures = (float(change.dot(response)) for change, response in steps)
    return [(*step, 1 / k) for step, k in zip(steps, curvatures, strict=True) if k > 1e-14]


def _forgetting(memory: list[_Pair], entries: Array) -> list[_Pair]:
    if not entries.any():
        return memory
    kept = ~entries.ravel()
    return _pairs([(change * kept, response * kept) for change, response, _ in memory])


def _em_step(posterior: Posterior, here: Evaluation, moving: Array) -> Callable[[Array], Array]:
    """The map from a gradient to the step of parameter-expanded EM."""
    blocks = here.curvature * (moving[:, None] & moving[..., None])
    # Damping in proportion to the gradient bounds the step where the data say almost nothing.
    damping = np.abs(here.gradient) / _LONGEST_STEP + 1e-8
    damping[:-1, GUESSING] *= np.where(posterior.logit, 1, _C_DAMPING)
    blocks[:, _DIAGONAL, _DIAGONAL] *= 1 + 1e-9
    blocks[:, _DIAGONAL, _DIAGONAL] += np.where(moving, damping, 1)
    if posterior.tied:
        blocks[:-1, SLOPE, 1:] = blocks[:-1, 1:, SLOPE] = 0
        blocks[:-1, SLOPE, SLOPE] = blocks[:-1, SLOPE, SLOPE].mean()
    inverse = np.linalg.inv(blocks)
    moves = (posterior.scale_moves(here.point) * moving).reshape(2, -1)
    resistance = posterior.groups[-1].size * np.array([1.0, 2.0])
    if posterior.priors.log_a is not None and not posterior.tied:
        resistance[1] += posterior.logged.sum() / posterior.priors.log_a[1] ** 2
    # Fixed items pin the scale, and leave no slow direction to hurry along.
    if not posterior.free[:-1].any(axis=1).all():
        resistance[:] = np.inf

    def step(gradient: Array) -> Array:
        by_item = (inverse @ gradient.reshape(-1, 3, 1)).ravel()
        return by_item + (moves @ gradient / resistance) @ moves

    return step


def _corrected(gradient: Array, em_step: Callable[[Array], Array], memory: list[_Pair]) -> Array:
    """The two-loop recursion of limited-memory BFGS."""
    shares = []
    for change, response, scale in reversed(memory):
        shares.append(scale * change.dot(gradient))
        gradient = gradient - shares[-1] * response
    step = em_step(gradient)
    for (change, response, scale), share in zip(memory, reversed(shares), strict=True):
        step += (share - scale * response.dot(step)) * change
    return step


def _line_search(posterior: Posterior, here: Evaluation, step: Array) -> Evaluation | None:
    length = min(1.0, 2 * _LONGEST_STEP / np.abs(step).max())
    # Near the top of a large sample's likelihood, a true gain can be lost in rounding.
    rounding = 4e-16 * abs(here.value)
    for _ in range(_BACKTRACKS):
        there = posterior((here.point + length * step).clip(posterior.lower, posterior.upper))
        promised = float(np.vdot(here.gradient, there.point - here.point))
        if promised > 0 and there.value - here.value > 1e-4 * promised - rounding:
            return there
        length *= 0.4
    return None
