import os
import subprocess
import sys
from io import StringIO
from pathlib import Path

import pandas as pd
import pytest

import equate_lib as eq
from equate_lib.cli import main
from equate_lib.cli.commands import report
from equate_lib.settings.table import REPORT
from tests.expected import SAME_EXAM_TUCKER

ROOT = Path(__file__).parents[2]
KBNEAT = [*map(str, eq.datasets.paths("kbneat")), "--anchor", "internal"]
TUCKER = ["equate", *KBNEAT, "--method", "tucker_linear", "--max-scores", "36,36,12"]


@pytest.fixture
def table(capsys):
    def run(*words):
        assert main(words) == 0
        printed = capsys.readouterr()
        return pd.read_csv(StringIO(printed.out)), printed.err

    return run


def test_equate_prints_csv_and_sends_notes_to_standard_error(table, inputs):
    new, old = (str(inputs / "same_exam" / f"{form}_scores.csv") for form in ("new", "old"))
    flags = "--max-scores=20,20,6", "--method", "tucker_linear"
    frame, messages = table("equate", new, "--anchor=internal", old, *flags)
    assert list(frame.columns[:2]) == ["score", "equated"]
    assert frame.equated[[5, 10, 15]].tolist() == pytest.approx(SAME_EXAM_TUCKER)
    assert "Note:" in messages


def test_options_reach_the_reader_and_the_method(table, kbneat):
    flags = ["--missing", "-9,-1", "--option", "weight=0.5"]
    frame, _ = table(*TUCKER, *flags, "--reps", "50", "--seed", "7")
    method = eq.get_method("tucker_linear", weight=0.5)
    assert frame.equated.tolist() == pytest.approx(method(kbneat).equated.tolist())
    errors = eq.bootstrap(kbneat, method, reps=50, rng=7).se
    assert frame.se_candidates.tolist() == pytest.approx(errors.iloc[:, 0].tolist())
    assert frame.eval("se**2 - se_candidates**2 - se_anchor**2").abs().max() < 1e-9


def test_the_default_is_3e_plus_with_seed_1(table):
    frame, messages = table("equate", "--example", "medical_exam")
    expected = eq.equate(eq.datasets.medical_exam(), "3e_plus", rng=1).equated
    assert frame.equated.tolist() == pytest.approx(expected.tolist())
    assert "synthetic" in messages


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ([], 2, "Usage"),
        (["equat"], 2, "No such command"),
        ([*TUCKER, "--max-score", "36"], 2, "--max-scores"),
        ([*TUCKER, "--anchor", "external"], 2, "given twice"),
        (TUCKER[:3], 1, "--anchor internal"),
        ([*TUCKER, "extra.csv"], 1, "not 3"),
        ([*TUCKER[:-1], "30,36,12"], 1, "30"),
        ([*TUCKER, "--option", "weight=2"], 1, "weight=2"),
        ([*TUCKER, "--option", "power=2"], 1, "not an option of tucker_linear"),
        (["equate", "lost.csv", *TUCKER[2:]], 1, "lost.csv"),
        (["report", *KBNEAT], 1, "with --out"),
        (["report", "--example", "kbnet", "--out", "out"], 1, "Did you mean 'kbneat'"),
        (["report", "--settings", "lost.yml"], 1, "lost.yml"),
        (["study"], 2, "--out"),
        (["study", "--out", "out", "--preset", "other"], 1, "paper"),
        (["study", "--out", "out", "--sizes", "many"], 1, "many"),
        (["study", "--out", "out", "--reps", "1.5"], 1, "--reps 1.5"),
    ],
)
def test_bad_input_gets_a_message(words, status, message, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(words) == status
    printed = capsys.readouterr()
    assert message in printed.err
    assert "fault in equate-lib" not in printed.err
    assert (printed.out, list(tmp_path.iterdir())) == ("", [])


@pytest.mark.parametrize(
    ("error", "status", "message"),
    [(KeyboardInterrupt, 130, "interrupted"), (MemoryError, 1, "memory"), (KeyError, 1, "fault")],
)
def test_surprises_get_a_message_too(error, status, message, monkeypatch, capsys):
    def fail(*files, **options):
        raise error

    monkeypatch.setattr("equate_lib.reading.exam.read_neat", fail)
    assert main(TUCKER) == status
    assert message in capsys.readouterr().err


def test_every_setting_has_a_flag():
    switches = [name for name, option in REPORT.items() if option.default is False]
    names = [n for n in REPORT if n not in ("new", "old", "options", "accept", *switches)]
    flags = [f"--{name.replace('_', '-')}={name}" for name in names]
    flags += [f"--{name.replace('_', '-')}" for name in switches]
    given = report.make_context("report", flags).params
    assert "synthetic" in switches
    assert all(given[name] for name in switches)
    assert [given[name] for name in names] == names


def test_study_writes_the_librarys_summary(tmp_path):
    grid = ["--drifts", "0.3", "--sizes", "200", "--reps", "3", "--pool-size", "1000"]
    assert main(["study", "--preset", "paper", "--seed", "4", "--out", str(tmp_path), *grid]) == 0
    expected = eq.run_study("paper", rng=4, drifts=[0.3], sizes=[200], reps=3, pool_size=1000)
    summary = pd.read_csv(tmp_path / "summary.csv")
    assert {"reference", "swa", "sqrwa", "prwa_5", "prwa_50", "prwa_100"} <= set(summary.method)
    columns = ["drift", "n", "method", "bias", "abs_bias", "rmsd"]
    pd.testing.assert_frame_equal(summary[columns], expected.to_frame()[columns], check_dtype=False)
    assert not any(path.is_dir() for path in tmp_path.iterdir())


def test_help_loads_nothing_heavy():
    words = [sys.executable, "-X", "importtime", "-m", "equate_lib", "report", "--help"]
    run = subprocess.run(words, cwd=ROOT, capture_output=True, text=True, check=True)
    assert "--scale-table" in run.stdout
    loaded = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert "equate_lib.cli" in loaded
    assert not loaded & {
        "matplotlib",
        "papermill",
        "nbformat",
        "IPython",
        "yaml",
        "openpyxl",
        "scipy.stats",
    }


def test_a_closed_pipe_is_no_error_to_shout_about():
    reader, writer = os.pipe()
    os.close(reader)
    words = [sys.executable, "-m", "equate_lib", *TUCKER]
    streams = {"stdout": writer, "stderr": subprocess.PIPE, "text": True}
    run = subprocess.run(words, cwd=ROOT, env=os.environ | {"PYTHONUNBUFFERED": ""}, **streams)
    os.close(writer)
    assert run.returncode == 141
    assert all(line.startswith(("Note:", "Warning:")) for line in run.stderr.splitlines())


def test_the_advice_for_data_that_cannot_be_resampled_works(tmp_path, capsys):
    scores = pd.DataFrame({"total": [9, 5, 14, 7, 11, 12] * 2, "anchor": [3] * 11 + [4]})
    scores.to_csv(new := tmp_path / "new.csv", index=False)
    scores.assign(total=scores.total + 1).to_csv(old := tmp_path / "old.csv", index=False)
    words = ["equate", str(new), str(old), "--anchor", "internal", "--max-scores", "20,20,6"]
    assert main([*words, "--reps", "100"]) == 1
    assert "without asking for resamples" in capsys.readouterr().err
    assert main(words) == 0
