import subprocess
import sys

import numpy as np
import pytest
from threadpoolctl import ThreadpoolController

import equate_lib as eq


def test_slips_get_a_suggestion(kbneat):
    with pytest.raises(eq.InputError, match="Did you mean 'tucker_linear'"):
        eq.equate(kbneat, "tuker_linear")
    with pytest.raises(eq.InputError, match="Did you mean 'weight'"):
        eq.equate(kbneat, "tucker_linear", wieght=0.5)


def test_an_inapplicable_option_or_design_is_an_error(kbneat):
    with pytest.raises(eq.InputError, match="not an option of chained_linear"):
        eq.equate(kbneat, "chained_linear", weight=0.5)
    with pytest.raises(eq.InputError, match="ignore the difference between the groups"):
        eq.equate(kbneat, "linear")


def test_a_method_runs_on_one_thread_and_restores_the_callers_limit(kbneat):
    blas = ThreadpoolController().select(user_api="blas")
    seen = []

    def threads():
        return min(library["num_threads"] for library in blas.info())

    def nested(data):
        eq.equate(data, "tucker_linear")
        seen.append(threads())
        raise eq.FitError("no answer")

    with blas.limit(limits=2):
        with pytest.raises(eq.FitError):
            eq.equate(kbneat, nested)
        assert (seen, threads()) == ([1], 2)


def test_a_users_function_is_a_method(kbneat):
    def shifted(data, *, by=1.0):
        return data.x_scores + by

    result = eq.equate(kbneat, shifted, by=2.0)
    assert (result.method, dict(result.settings), result(3)) == ("shifted", {"by": 2.0}, 5)
    with pytest.raises(eq.InputError, match="one number for each score"):
        eq.equate(kbneat, lambda data: [1, 2])
    with pytest.raises(eq.FitError, match="no answer"):
        eq.equate(kbneat, lambda data: data.x_scores * np.nan)


@pytest.mark.parametrize("method", [*eq.LEARNERS, lambda data: data.x_scores])
def test_one_failed_replication_is_counted_and_spares_the_rest(kbneat, method):
    constant = np.zeros_like(kbneat.x_counts)
    constant[[10, 11], 5] = 7
    x = np.stack([kbneat.x_counts, constant, kbneat.x_counts])
    batch = eq.NeatData.from_counts(x, np.stack([kbneat.y_counts] * 3), anchor="internal")
    result = eq.equate(batch, method)
    assert result.failed.tolist() == [False, True, False]
    assert any("1 of 3" in note.message for note in result.notes if note.code == "failed")
    assert result.equated[2] == pytest.approx(eq.equate(kbneat, method).equated, abs=1e-8)


def test_importing_loads_nothing_heavy():
    listing = "import sys; from equate_lib import *; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", listing], capture_output=True, text=True)
    modules = set(loaded.stdout.split())
    assert "equate_lib" in modules
    assert not modules & {"matplotlib", "papermill", "nbconvert", "nbformat", "IPython", "dask"}
