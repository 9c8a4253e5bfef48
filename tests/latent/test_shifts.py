"""The model of shifts, on unrelated items' constructed estimates, whose error is 0.1."""

import numpy as np
import pytest
from scipy.special import ndtri

from equate_lib.latent.item_changes import LEAKED_TO, ItemChanges
from equate_lib.latent.shifts import Shifts

NORMAL = ndtri((np.arange(20) + 0.5) / 20)


def judged(shifts, gap=0.3):
    estimates = np.stack([shifts, 0 * shifts])
    leaks = np.multiply.outer(np.outer(LEAKED_TO, [2, -0.5]), np.ones(shifts.size))
    pairs = np.tile(2 * np.eye(shifts.size) - 2, (LEAKED_TO.size, 1, 1))
    changes = ItemChanges(estimates, 0 * estimates + 0.01, leaks, pairs, np.ones(shifts.size), 0.8)
    return Shifts.of(changes, gap)


def test_the_spread_leaves_out_sampling_error():
    assert judged(0.1 * NORMAL).spread < 0.08
    assert judged(np.hypot(0.1, 0.4) * NORMAL, gap=1).spread == pytest.approx(0.4, abs=0.08)


def test_one_shift_is_a_fault_among_steady_items_and_ordinary_among_loose_ones():
    steady, loose = (judged(np.r_[1.0, sd * NORMAL] + 0.25) for sd in (0.1, 0.5))
    assert steady.faulty[0] > 0.95
    assert steady.faulty[1:].max() < 0.1
    assert steady.centre == pytest.approx(0.25, abs=0.01)
    assert loose.faulty.max() < 0.3
