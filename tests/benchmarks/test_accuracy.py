import importlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import equate_lib as eq


@pytest.fixture
def accuracy(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    return importlib.import_module("accuracy")


def test_ratios_are_paired_with_the_best_learner(accuracy):
    def trial(size):
        errors = dict.fromkeys(eq.LEARNERS, 9 * size) | {"chained_mean": 4 * size, "ours": size}
        return pd.DataFrame([errors, dict.fromkeys(errors, 0)], index=["squared_error", "falling"])

    ours = accuracy.compare([trial(1), trial(7)]).set_index("method").loc["ours"]
    assert (ours.rmse, ours.ratio, ours.ratio_se) == pytest.approx((2, 0.5, 0))


def test_simulated_samples_come_from_the_population_of_the_truth(accuracy):
    case = accuracy.draw("two_dimensions", 20_000, 0.5, 0.5, 1)
    assert np.abs(np.cumsum(case.data.x_frequencies / 20_000 - case.shares)).max() < 0.015


def test_the_manual_shows_the_stored_results(accuracy):
    manual = (accuracy.RESULTS.parents[1] / "book/manual/three_e_plus.md").read_text("utf-8")
    for exam in accuracy.EXAMS:
        row = next(line for line in manual.splitlines() if line.startswith(f"| `{exam}` |"))
        table = accuracy.summary(pd.read_csv(accuracy.RESULTS / f"accuracy_{exam}.csv")).loc[exam]
        for method in table.drop(list(eq.LEARNERS)).itertuples():
            assert f"{method.mean:.2f} ({method.worst:.2f})" in row
