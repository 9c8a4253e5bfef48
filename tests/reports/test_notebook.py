"""The template in a real kernel."""

import ast
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from html import escape
from pathlib import Path

import nbformat
import pandas as pd
import papermill
import pytest

from equate_lib import InputError
from equate_lib.cli import main
from equate_lib.reports import Report
from equate_lib.reports.notebook import TEMPLATE

ROOT = Path(__file__).parents[2]
TITLE = """"; raise SystemExit # {x} \\ <i>$5 to $6</i>"""


@pytest.fixture
def command(exam):
    flags = [f"--{name}={exam[name]}" for name in ("anchor", "method", "compare", "reps")]
    return ["report", str(exam["new"]), str(exam["old"]), *flags]


def test_the_command_runs_its_own_kernel(command, inputs, tmp_path, monkeypatch, capfd):
    decoy = tmp_path / "jupyter" / "kernels" / "python3"
    decoy.mkdir(parents=True)
    spec = {"argv": [sys.executable, "-c", "pass"], "display_name": "Other", "language": "python"}
    (decoy / "kernel.json").write_text(json.dumps(spec))
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path / "jupyter"))
    monkeypatch.chdir(tmp_path)
    command[1] = str(shutil.copy(inputs / "same_exam" / "new_moodle.csv", "june {1} é.csv"))
    assert main([*command, "--anchor-items=3,6,9,12,15,18", "--title", TITLE, "--out", "{o}"]) == 0

    printed, out = capfd.readouterr(), tmp_path / "{o}"
    assert (printed.out, printed.err.splitlines()[-1]) == ("", f"Wrote {Path('{o}/report.html')}")
    assert pd.read_csv(out / "conversion.csv").equated[10] == pytest.approx(11.480106)
    notebook = nbformat.read(out / "report.ipynb", as_version=4)
    nbformat.validate(notebook)
    assert all(cell.execution_count for cell in notebook.cells)
    assigned = {n.targets[0].id: n.value for n in ast.parse(notebook.cells[1].source).body}
    assert ast.literal_eval(assigned["title"]) == TITLE
    page = (out / "report.html").read_text("utf-8")
    assert f"<h1>{escape(TITLE)}</h1>" in page
    assert not any(word in page for word in ("<script", "http:", "https:", "import "))
    for text in (page, (out / "report.ipynb").read_text("utf-8")):
        for private in ("example.org", "Candidate C0", str(tmp_path), str(ROOT), sys.prefix + "/"):
            assert private not in text


def test_an_error_in_the_kernel_is_a_plain_message(command, tmp_path, capfd):
    assert main([*command, "--cut", "99", "--out", str(tmp_path / "out")]) == 1
    (line,) = capfd.readouterr().err.splitlines()
    assert line.startswith("equate-lib: error: The raw cut 99")
    assert "--scale-cut" in line
    assert not (tmp_path / "out").exists()


def test_papermill_refuses_a_misspelt_parameter(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    with pytest.raises(papermill.PapermillExecutionError, match="Did you mean 'method'"):
        papermill.execute_notebook(TEMPLATE, None, {"metod": "3e"}, progress_bar=False)


def test_forgotten_files_do_not_give_the_example():
    with pytest.raises(InputError, match="Name the new and the old"):
        Report.from_parameters({"new": None, "old": None, "anchor": "internal"})


@pytest.mark.skipif(sys.platform == "win32", reason="Signals differ there.")
@pytest.mark.parametrize("stop", ["SIGTERM", "SIGHUP"])
def test_a_stopped_run_leaves_nothing_behind(command, exam, tmp_path, contents, no_figures, stop):
    out, scratch = tmp_path / "out", tmp_path / "scratch"
    Report(**exam).write(out)
    before = contents(out)
    scratch.mkdir()
    run = subprocess.Popen(
        [sys.executable, "-m", "equate_lib", *command, "--out", str(out)],
        cwd=ROOT,
        env=os.environ | {"TMPDIR": str(scratch)},
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),  # In case of nohup.
    )
    while run.poll() is None and not list(scratch.glob("*/.ipython")):
        time.sleep(0.02)
    run.send_signal(getattr(signal, stop))
    assert (run.communicate()[1], run.returncode) == (
        "equate-lib: interrupted.\n",
        128 + signal.SIGINT,
    )
    assert contents(out) == before
    assert not list(scratch.glob("equate-lib-*"))


def test_papermill_cannot_turn_item_1_10_into_item_1_1(exam, inputs, tmp_path, no_figures):
    files = {f: inputs / "decisions" / "papermill_typing" / f"{f}.csv" for f in ("new", "old")}
    flags = [word for name, value in (exam | files).items() for word in ("-p", name, str(value))]
    words = [sys.executable, "-m", "papermill", TEMPLATE, tmp_path / "run.ipynb", *flags]
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    run = subprocess.run(
        [*words, "-p", "drop_items", "1.10"], env=environment, capture_output=True, text=True
    )
    assert "to papermill with -r" in run.stderr
    # With -r the name stays text.
    report = Report.from_parameters(exam | files | {"drop_items": "1.10"})
    assert "Taken out of the anchor: 1.10." in repr(report.section("findings"))
    for typed in ({"anchor_items": [1.1, 1.2]}, {"item_max": {1.1: 2}}, {"sheet": 2026.1}):
        with pytest.raises(InputError, match="Give it as text"):
            Report.from_parameters(exam | files | typed)
