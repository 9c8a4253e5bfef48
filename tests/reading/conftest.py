from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import equate_lib as eq


@pytest.fixture(scope="session")
def exam(inputs):
    return inputs / "same_exam"


@pytest.fixture(scope="session")
def samples():
    return Path(__file__).parent / "samples"


@pytest.fixture
def frame(exam):
    """One of the exam's clean files, read by pandas alone."""
    return lambda name: pd.read_csv(exam / f"{name}.csv")


@pytest.fixture
def save(tmp_path):
    """Writes text, bytes or a frame to a new file."""
    numbers = count()

    def write(content, suffix=".csv", **options):
        path = tmp_path / f"file{next(numbers)}{suffix}"
        if isinstance(content, pd.DataFrame):
            content = content.to_csv(**{"index": False, "lineterminator": "\n"} | options)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def read(exam):
    """Reads a new form against one of the exam's old files."""

    def run(new, old="old_items.csv", **options):
        files = " ".join(str(own) for own in (new, old) if not isinstance(own, pd.DataFrame))
        totals = {"max_scores": "20,20,6"} if "_scores" in files else {}
        old = exam / old if isinstance(old, str) else old
        return eq.read_exam(new, old, **{"anchor": "internal"} | totals | options)

    return run


@pytest.fixture(scope="session")
def assert_same_exam(exam):
    """Asserts that a reading holds exactly the scores that pandas finds in the clean files."""
    expected = []
    for side in ("new", "old"):
        scores = pd.read_csv(exam / f"{side}_scores.csv")
        expected.append(np.zeros((21, 7)))
        np.add.at(expected[-1], (scores["total"], scores["anchor"]), 1)

    def check(reading):
        for counts, wanted in zip(
            (reading.data.x_counts, reading.data.y_counts), expected, strict=True
        ):
            np.testing.assert_array_equal(counts, wanted[: len(counts)])
            assert counts.sum() == 80

    return check
