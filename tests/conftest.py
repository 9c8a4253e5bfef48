import signal
from base64 import b64decode
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings

import equate_lib as eq
from equate_lib.reports import Report

TESTS = Path(__file__).parent

# A run started in the background ignores Ctrl-C, and some tests send one.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=25)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def kbneat():
    return eq.datasets.kbneat()


@pytest.fixture(scope="session")
def inputs():
    return TESTS / "inputs"


@pytest.fixture(scope="session")
def reference():
    """Reads a table of expected values; tests/reference says where each came from."""
    return lambda name: pd.read_csv(TESTS / "reference" / f"{name}.csv", dtype={"weight": str})


@pytest.fixture(scope="session")
def hard(inputs):
    """Loads one of the pairs of score files on which equating tends to go wrong."""

    def load(name):
        x, y = (pd.read_csv(inputs / "hard" / f"{name}_{form}.csv") for form in ("new", "old"))
        return eq.NeatData.from_scores(
            x.total, x.anchor, y.total, y.anchor, anchor="internal", max_scores=(36, 36, 12)
        )

    return load


@pytest.fixture(scope="session")
def actmath():
    return eq.datasets.actmath()


@pytest.fixture(scope="session")
def unequal_forms():
    """ADM cut to 30 and 22 items and an anchor of 10, for 700 and 2,000 examinees."""
    new, old = eq.datasets.adm_responses()
    frames = new.iloc[:700, np.r_[:10, 40:70]], old.iloc[:, np.r_[:10, 40:62]]
    return {
        anchor: eq.NeatData.from_responses(*frames, anchor=anchor)
        for anchor in ("internal", "external")
    }


@pytest.fixture(scope="session", params=["internal", "external"])
def unequal(request, unequal_forms):
    return unequal_forms[request.param]


@pytest.fixture(scope="session")
def close():
    def check(actual, expected, gap=1e-9):
        np.testing.assert_allclose(actual, expected, rtol=0, atol=gap, equal_nan=False)

    return check


@pytest.fixture(scope="session")
def codes():
    return lambda result: {note.code for note in result.notes}


ONE_PIXEL = b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg=="
)


@pytest.fixture
def no_figures(monkeypatch):
    """Drawing takes most of a small report's time, and few tests look at the pictures."""
    monkeypatch.setattr("equate_lib.reports.wording.png", lambda draw: (ONE_PIXEL, []))


@pytest.fixture
def no_kernel(monkeypatch, no_figures):
    """Does the template's work in this process."""

    def execute(parameters, shown, workspace):
        Report(**parameters).write()
        return b"{}"

    monkeypatch.setattr("equate_lib.reports.notebook.execute", execute)


@pytest.fixture(scope="session")
def exam(inputs):
    """Quick settings for the small synthetic exam."""
    folder = inputs / "same_exam"
    return {
        "new": folder / "new_items.csv",
        "old": folder / "old_items.csv",
        "anchor": "internal",
        "method": "tucker_linear",
        "compare": "chained_linear",
        "reps": 100,
    }


@pytest.fixture(scope="session")
def contents():
    """Every file under a folder, by name."""
    return lambda folder: {
        path.relative_to(folder).as_posix(): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file()
    }
