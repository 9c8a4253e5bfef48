import numpy as np
import pandas as pd
import pytest

import equate_lib as eq


@pytest.fixture(scope="session")
def items():
    """Twenty 3PL items; the first six are named as an anchor."""
    rng = np.random.default_rng(7)
    names = [f"{'v' if j < 6 else 'i'}{j}" for j in range(20)]
    b = rng.permutation(np.linspace(-1.5, 1.5, 20))
    return eq.ItemParameters(rng.uniform(0.7, 1.4, 20), b, rng.uniform(0.12, 0.25, 20), names)


@pytest.fixture(scope="session")
def simulate():
    def answers(items, n, *, mean=0.0, sd=1.0, seed=0):
        rng = np.random.default_rng(seed)
        right = rng.random((n, len(items))) < items.probability(rng.normal(mean, sd, n))
        return pd.DataFrame(right.astype(int), columns=items.names)

    return answers


@pytest.fixture(scope="session")
def answers(items, simulate):
    return simulate(items, 600)


@pytest.fixture(scope="session")
def adm_part():
    """The part of the ADM data that tests/reference/irt_mirt.R calibrates."""
    new, old = eq.datasets.adm_responses()
    return new.iloc[:, np.r_[:10, 40:54]], old.iloc[:, np.r_[:10, 40:52]]
