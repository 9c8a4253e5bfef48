import numpy as np
import pytest

import equate_lib as eq

SEQUENCE = np.random.SeedSequence(1)


@pytest.mark.parametrize(
    "seed",
    [
        lambda: np.int64(1),
        lambda: SEQUENCE,
        lambda: np.random.default_rng(1),
        lambda: np.random.Generator(np.random.Philox(key=3)),
    ],
)
def test_every_kind_of_seed_repeats(kbneat, seed):
    first, second = (eq.bootstrap(kbneat, "tucker_mean", reps=5, rng=seed()).se for _ in range(2))
    assert first.equals(second)
