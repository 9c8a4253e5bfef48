import numpy as np
import pandas as pd
import pytest

import equate_lib as eq


@pytest.fixture(scope="session")
def two_forms():
    """Synthetic 2PL responses, 12 anchor items and 20 others a form; X's `shifts` are in logits."""

    def simulate(n=1000, *, shifts=0, gap=0.3, anchor="external", seed=0):
        rng, frames = np.random.default_rng(seed), []
        for form, mean, easier in (("x", -gap, shifts), ("y", 0, 0)):
            intercepts = np.r_[np.linspace(-1, 1, 12) + easier, np.linspace(-1.5, 1.5, 20)]
            logits = 1.2 * rng.normal(mean, 1, (n, 1)) + intercepts
            names = [f"v{j}" if j < 12 else f"{form}{j}" for j in range(32)]
            frames.append(pd.DataFrame(1 * (rng.logistic(size=(n, 32)) < logits), columns=names))
        return eq.NeatData.from_responses(*frames, anchor=anchor)

    return simulate
