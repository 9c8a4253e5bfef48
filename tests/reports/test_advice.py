"""A refusal's advice, followed to the letter, gives a report."""

import pytest

import equate_lib as eq
from equate_lib.reports import Report

pytestmark = pytest.mark.usefixtures("no_figures")


def followed(settings, **values):
    """The report after each refusal's advice is taken. `values` fills in what the user must."""
    for _ in range(3):
        try:
            return Report(**settings)
        except eq.EquatingError as refusal:
            advice = {s.name: s.value or values.get(s.name) for s in refusal.settings}
            advice = {name: value for name, value in advice.items() if value is not None}
            assert advice.items() - settings.items(), refusal
            settings = settings | advice
    pytest.fail(f"Still refused with {settings}")


def test_another_increment_than_last_years(exam, inputs, tmp_path):
    scale = inputs / "same_exam" / "old_raw_to_scale.csv"
    Report(**exam, scale_table=scale, scale_cut=320).write(tmp_path)
    next_year = {"new": exam["old"], "old": exam["new"], "scale_table": tmp_path / "next_year.json"}
    with pytest.raises(eq.InputError):
        Report(**exam | next_year, increment=10)
    table = followed(exam | next_year | {"increment": 10}, scale_cut=320).to_frame()
    assert ((table.reported >= 320) == (table.status == "pass")).all()


def test_a_default_whose_resamples_fail(exam, monkeypatch):
    monkeypatch.setattr("equate_lib.ensembles.plus.uncertainty.in_batches", lambda *_, **__: [])
    with pytest.raises(eq.FitError):
        Report(**exam | {"method": "3e_plus"})
    assert followed(exam | {"method": "3e_plus"}, method="chained_mean").conversion.method == "chained_mean"
