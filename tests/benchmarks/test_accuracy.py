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


def test_stored_rows_are_kept_only_beside_the_same_samples(accuracy):
    def results(**rmse):
        condition = dict.fromkeys(accuracy.CONDITION, 1)
        return pd.DataFrame([{**condition, "method": k, "rmse": v} for k, v in rmse.items()])

    stored = results(chained_mean=2.0, ours=1.0, theirs=3.0)
    merged = accuracy.updated(stored, results(chained_mean=2.0, ours=0.5))
    assert merged.set_index("method").rmse.to_dict() == {
        "chained_mean": 2,
        "ours": 0.5,
        "theirs": 3,
    }
    with pytest.raises(SystemExit, match="other samples"):
        accuracy.updated(stored, results(chained_mean=2.1, ours=0.5))


def test_simulated_samples_come_from_the_population_of_the_truth(accuracy):
    case = accuracy.draw("two_dimensions", 20_000, 0.5, 0.5, 1)
    assert np.abs(np.cumsum(case.data.x_frequencies / 20_000 - case.shares)).max() < 0.015


def test_the_docs_show_the_stored_results(accuracy):
    tables, root = importlib.import_module("accuracy_tables"), accuracy.RESULTS.parents[1]
    manual = (root / "book/manual/three_e_plus.md").read_text("utf-8")
    assert [name for name, table in tables.manual_tables().items() if table not in manual] == []
    assert tables.readme_table() in (root / "README.md").read_text("utf-8")


@pytest.mark.parametrize("exam", ["adm_miskey", "schools_mixed"])
def test_the_stored_results_are_those_of_todays_default(accuracy, exam):
    fresh = accuracy.run(exam, {"3e_plus": accuracy.RIVALS["3e_plus"]}, 20, accuracy.SEED, [50])
    stored = pd.read_csv(accuracy.RESULTS / f"accuracy_{exam}.csv")
    both = fresh.merge(stored, on=[*accuracy.CONDITION, "method"])
    assert len(both) == len(fresh)
    assert both.rmse_x.to_numpy() == pytest.approx(both.rmse_y, rel=0.01)
