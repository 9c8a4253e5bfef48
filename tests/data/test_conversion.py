import json
from pathlib import Path

import numpy as np
import pytest

import equate_lib as eq

FORMATS = Path(__file__).parents[1] / "formats"


@pytest.fixture
def table():
    return eq.Conversion(
        range(5), [-0.6, 1.2, 1.1, 3.0, 4.5], y_max=4, x_frequencies=[0, 3, 0, 2, 0]
    )


def test_every_doubtful_row_is_flagged(table):
    assert table.to_frame()["flags"].tolist() == [
        "outside_scale extrapolated",
        "",
        "decreases not_obtained",
        "",
        "extrapolated",
    ]


def test_only_scores_on_the_scale_convert(table):
    assert table([3, np.nan]) == pytest.approx([3.0, np.nan], nan_ok=True)
    for score in (-1, 2.5, 5):
        with pytest.raises(eq.InputError, match="not a score on form X"):
            table([score])


def test_a_saved_table_opens_whole(kbneat, tmp_path):
    result = eq.equate(kbneat, "tucker_linear", weight=0.5)
    result.save(tmp_path / "table.json")
    again = eq.Conversion.load(tmp_path / "table.json")
    assert again.to_frame().equals(result.to_frame())
    assert (again.settings, again.notes) == (result.settings, result.notes)
    assert again.details["slope"] == result.details["slope"]


def test_format_version_1_opens():
    table = eq.Conversion.load(FORMATS / "conversion_v1.json")
    assert table.equated.tolist() == [0.25, 1.5, 2.0]
    assert (table.method, table.settings["weight"]) == ("tucker_linear", 0.5)
    assert table.notes == (eq.Note("example", "A constructed table.", "info"),)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 99}, "Upgrade"),
        ({"format": "other"}, "not a saved conversion"),
        ({"equated": [1]}, "damaged"),
    ],
)
def test_other_files_are_refused(tmp_path, change, message):
    document = json.loads((FORMATS / "conversion_v1.json").read_text()) | change
    (tmp_path / "table.json").write_text(json.dumps(document))
    with pytest.raises(eq.InputError, match=message):
        eq.Conversion.load(tmp_path / "table.json")


def test_a_failed_save_leaves_the_earlier_file_whole(table, tmp_path, monkeypatch):
    def disk_full(path, content):
        path.write_text("half")
        raise OSError(28, "No space left on device")

    target = tmp_path / "table.json"
    target.write_text("earlier")
    monkeypatch.setattr(Path, "write_bytes", disk_full)
    with pytest.raises(eq.InputError, match="No space"):
        table.save(target)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_half_points_leave_the_scale_at_a_quarter_point():
    table = eq.Conversion([0, 0.5, 1], [-0.3, 0.5, 1.2], y_max=1)
    assert table.outside_scale.tolist() == [True, False, False]
