"""A chapter runs with any values that its first cell allows, and refuses the others plainly."""

import ast
import re
import shlex
import shutil
import subprocess
import sys

import nbformat
import pandas as pd
import pytest

import equate_lib as eq
from tests.book import own_exams, reruns
from tests.book.reruns import NOTEBOOKS, OTHER_VALUES, code_of, defaults, rerun

IDENTITIES = ("np.allclose", "np.isclose", "np.array_equal")
OWN_EXAM = {"new_file", "old_file", "anchor", "reading_options"}


def nodes(name, kind):
    trees = map(ast.parse, code_of(name))
    return [node for tree in trees for node in ast.walk(tree) if isinstance(node, kind)]


def test_every_chapter_has_other_values():
    assert set(OTHER_VALUES) == {path.stem for path in NOTEBOOKS.glob("*.ipynb")}


@pytest.mark.parametrize("name", OTHER_VALUES)
def test_the_chapter_runs_with_other_values(name):
    assert rerun(name, **OTHER_VALUES[name])


@pytest.mark.parametrize("name", OTHER_VALUES)
def test_the_chapter_asserts_only_that_two_calculations_agree(name):
    asserted = [ast.unparse(node.test) for node in nodes(name, ast.Assert)]
    assert [claim for claim in asserted if not claim.startswith(IDENTITIES)] == []


@pytest.mark.parametrize("name", OTHER_VALUES)
def test_every_setting_has_a_comment_and_is_checked(name):
    assert [line for line in code_of(name)[0].splitlines() if "# " not in line] == []
    calls = [call for call in nodes(name, ast.Call) if ast.unparse(call.func) == "check_settings"]
    checked = {keyword.arg for call in calls for keyword in call.keywords}
    assert set(defaults(name)) - OWN_EXAM <= checked


@pytest.mark.parametrize(
    ("name", "values", "message"),
    [
        ("scale_scores", {"cut": 40}, "cut=40 must be a whole number from 5 to 35"),
        ("linear_methods", {"resit_gap": "0.5"}, "must be a number from 0.1 to 1.5"),
        ("neat_learners", {"exam": own_exams.unequal_forms, "score": 17}, "from 0 to 16"),
        ("neat_learners", {"anchor": "internal"}, "name its file with new_file"),
        ("ensemble_weights", {"exam": own_exams.totals}, "each candidate's score on each item"),
    ],
)
def test_an_unusable_setting_gets_a_plain_message(name, values, message):
    with pytest.raises(eq.InputError, match=message):
        rerun(name, **values)


def test_the_front_pages_command_runs_a_chapter_on_the_readers_files(tmp_path):
    page = (NOTEBOOKS.parent / "book" / "index.md").read_text(encoding="utf-8")
    command = shlex.split(re.search(r"papermill [^`]+ipynb[^`]+", page)[0].replace("\\\n", ""))
    shutil.copy(NOTEBOOKS / command[1], tmp_path)
    for name, file in zip(("june", "january"), eq.datasets.paths("medical_exam"), strict=True):
        items = pd.read_csv(file).filter(regex=r"^[vxy]\d").iloc[:, :10]
        items.columns = [f"Q{number}" for number in range(1, 11)]
        items.to_csv(tmp_path / f"{name}.csv", index=False)
    subprocess.run([sys.executable, "-m", *command], cwd=tmp_path, check=True)
    outputs = [cell.get("outputs") for cell in nbformat.read(tmp_path / command[2], 4).cells]
    assert "form Y is out of 10 and the anchor out of 3" in str(outputs)


@pytest.mark.parametrize(
    ("cell", "error"),
    [
        ("assert size == 1", AssertionError),
        ("import numpy; numpy.log(-size)", RuntimeWarning),
        ("from IPython.display import Markdown; Markdown(f'{size * 1e999}')", AssertionError),
    ],
)
def test_a_rerun_can_fail(monkeypatch, cell, error):
    monkeypatch.setattr(reruns, "code_of", lambda name: ["size = 1", cell])
    with pytest.raises(error):
        rerun("any", size=2)
