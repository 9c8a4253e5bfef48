import numpy as np
import pandas as pd
import pytest

from tests.expected import SAME_EXAM_SCORES, SAME_EXAM_TUCKER


def test_the_same_exams_equivalents_follow_from_tuckers_formula(inputs):
    x, y = (pd.read_csv(inputs / "same_exam" / f"{form}_scores.csv") for form in ("new", "old"))
    slope = np.polyfit(y.anchor, y.total, 1)[0]
    mean = y.total.mean() + slope * (x.anchor.mean() - y.anchor.mean())
    variance = y.total.var() + slope**2 * (x.anchor.var() - y.anchor.var())
    equated = mean + np.sqrt(variance) * (SAME_EXAM_SCORES - x.total.mean()) / x.total.std()
    assert equated == pytest.approx(SAME_EXAM_TUCKER, abs=1e-6)
