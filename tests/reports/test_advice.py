"""A refusal's advice, when followed, gives a report."""

import pytest

import equate_lib as eq
from equate_lib.reports import Report

pytestmark = pytest.mark.usefixtures("no_figures")


def advice(settings):
    with pytest.raises(eq.EquatingError) as refused:
        Report(**settings)
    return dict(refused.value.settings)


def test_both_ways_out_of_another_increment_than_last_years(exam, inputs, tmp_path):
    scale = inputs / "same_exam" / "old_raw_to_scale.csv"
    Report(**exam, scale_table=scale, scale_cut=320).write(tmp_path)
    settings = exam | {"new": exam["old"], "old": exam["new"], "increment": 10}
    settings["scale_table"] = tmp_path / "next_year.json"
    advised = advice(settings)
    assert "status" not in Report(**settings, scale_cut=advised["scale_cut"]).to_frame()
    table = Report(**settings, scale_cut=320, reset_standard=advised["reset_standard"]).to_frame()
    assert ((table.reported >= 320) == (table.status == "pass")).all()
