import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

import equate_lib as eq
from equate_lib import plots


@pytest.fixture
def ax():
    return Figure().subplots()


@pytest.fixture(scope="module")
def boot(kbneat):
    return eq.bootstrap(kbneat, ["tucker_linear", "chained_mean"], reps=100, rng=1)


@pytest.fixture
def table(boot):
    return eq.scale_table(boot.estimates["tucker_linear"], raw_cuts={"pass": 22, "merit": 30})


def test_scale_scores(table, ax):
    assert_allclose(plots.scale_scores(table, ax=ax).lines[1].get_ydata(), table.reported)
    assert [text.get_text() for text in ax.texts] == ["pass", "merit"]


def test_differences(boot, ax):
    plots.differences_that_matter(eq.compare_conversions(boot, "tucker_linear"), cuts=[21], ax=ax)
    (line,) = (line for line in ax.lines if line.get_label() == "Chained mean")
    assert_allclose(line.get_ydata(), boot.difference("chained_mean", "tucker_linear").difference)


def test_cut_uncertainty(table, boot, ax):
    plots.cut_uncertainty(eq.cut_scores(table, boot), cut="merit", ax=ax)
    assert sum(bar.get_height() for bar in ax.patches) == pytest.approx(1)
    with pytest.raises(eq.InputError, match="no replicates"):
        plots.cut_uncertainty(eq.cut_scores(table), ax=ax)


def test_pass_rates(table, boot, ax):
    plots.pass_rates(eq.pass_rates(table, boot), ax=ax)
    assert [text.get_text() for text in ax.texts] == ["27.8% (cut 20)", "23.4% (cut 21)"]


@pytest.mark.parametrize("plot", ["delta_plot", "anchor_drift"])
def test_the_screen_names_its_flagged_item_as_plain_text(inputs, ax, plot):
    name = r"$\price or $5"
    x, y = (
        pd.read_csv(inputs / "same_exam" / f"{form}_items.csv", index_col=0).rename(
            columns={"A1": name}
        )
        for form in ("new", "old")
    )
    data = eq.NeatData.from_responses(x.assign(**{name: 0}), y, anchor="internal")
    getattr(plots, plot)(eq.screen_anchor(data), ax=ax).figure.draw_without_rendering()
    assert name in [text.get_text() for text in (*ax.texts, *ax.get_xticklabels())]


def test_invariance(kbneat, ax):
    frames = (pd.read_csv(path) for path in eq.datasets.paths("kbneat"))
    x, y = (frame.assign(group=np.arange(len(frame)) % 2) for frame in frames)
    result = eq.subgroup_invariance(kbneat, x, y, reps=20, rng=1)
    assert_allclose(plots.invariance(result, ax=ax).lines[0].get_ydata(), result.to_frame().rmsd)
