import pytest

import equate_lib as eq


@pytest.fixture(scope="session")
def population():
    return eq.Population.simple(length=24, anchor_length=8, gap=0.4, difficulty=0.5)


@pytest.fixture(scope="session")
def sample(population):
    return population.sample(300, responses=True, rng=1)


@pytest.fixture(scope="session")
def result(sample):
    return eq.equate(sample, "3e_plus", rng=1)


@pytest.fixture(scope="session")
def stacked(sample):
    return eq.equate(sample, "3e_plus", learners=eq.LEARNERS, rng=1)
