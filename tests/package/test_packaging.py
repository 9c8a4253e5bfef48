import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pandas as pd
import pytest

ROOT = Path(__file__).parents[2]


def test_the_wheel_writes_the_example_report_outside_the_checkout(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    (wheel,) = tmp_path.glob("*.whl")
    zipfile.ZipFile(wheel).extractall(tmp_path / "installed")

    (about,) = (tmp_path / "installed").glob("*.dist-info")
    assert "MIT AND LicenseRef-Third-Party-Data" in (about / "METADATA").read_text("utf-8")
    assert "does **not** cover" in (about / "licenses" / "data" / "README.md").read_text("utf-8")

    def python(*arguments):
        environment = os.environ | {"PYTHONPATH": str(tmp_path / "installed")}
        done = subprocess.run(
            [sys.executable, *arguments],
            cwd=tmp_path,
            env=environment,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    found = python("-c", "import equate_lib as eq; print(eq.datasets.paths('kbneat')[0])")
    assert found.startswith(str(tmp_path / "installed"))
    python("-m", "equate_lib", "report", "--example", "kbneat", "--out", "out")
    assert len(pd.read_csv(tmp_path / "out" / "conversion.csv")) == 37
    assert "KBneat" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "opening",
    [
        "from equate_lib import *",
        "from equate_lib import datasets, method_names",
        "from equate_lib import plots, method_names",
        "from equate_lib.reports import Report; from equate_lib import method_names",
        "import equate_lib as eq; assert 'equate' in dir(eq); method_names = eq.method_names",
    ],
)
def test_every_method_is_there_however_the_library_is_first_imported(opening):
    program = f"{opening}; assert {{'identity', '3e', '3e_plus'}} <= set(method_names())"
    subprocess.run([sys.executable, "-c", program], check=True)
