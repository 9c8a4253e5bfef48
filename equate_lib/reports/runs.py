"""From settings to a finished folder, for one exam or for a list of them."""

from collections.abc import Callable, Collection, Mapping
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from equate_lib._util.text import public
from equate_lib.errors import EquatingError, InputError, Setting
from equate_lib.reports.documents import require_tools
from equate_lib.reports.folders import OutputFolder
from equate_lib.reports.report import rerun_file
from equate_lib.reports.spreadsheets import csv_file
from equate_lib.settings.report import Settings, is_file
from equate_lib.storage import checksum

_ALWAYS_WRITTEN = ("report.html", "report.ipynb", "conversion.csv", "raw_to_scale.csv")
_SUMMARY = ("exam", "status", "method", "new_candidates", "old_candidates", "cut", "pass_rate")


def run_report(settings: Settings, also_read: Collection[Path] = ()) -> dict[str, str]:
    """Run the template and publish its files. Returns the exam's summary row."""
    from equate_lib.reports.notebook import execute

    if (out := settings.out) is None:
        raise InputError("Name a folder for the report, with ", Setting("out"))
    require_tools(settings.formats)
    # A rerun in place replaces the report's own settings file, unless that was edited.
    own = OutputFolder(out, "report").recorded().get("rerun.yml")
    also_read = [path for path in also_read if checksum(path) != own]
    folder = OutputFolder(out, "report", [*settings.inputs().values(), *also_read])
    folder.check(_ALWAYS_WRITTEN)
    with TemporaryDirectory(prefix="equate-lib-", ignore_cleanup_errors=True) as workspace:
        draft = Path(workspace, "report")
        parameters = settings.to_mapping(lambda path: str(path.absolute())) | {"out": str(draft)}
        notebook = execute(parameters, settings.for_readers(), Path(workspace))
        files = {
            name: (draft / name).read_bytes() for name in OutputFolder(draft, "report").recorded()
        }
    files |= {"report.ipynb": notebook, "rerun.yml": rerun_file(settings, out)}
    folder.publish(files)
    summary = pd.read_csv(BytesIO(files["tables/summary.csv"]), dtype=str, keep_default_na=False)
    return summary.iloc[0].to_dict()


def run_reports(
    exams: Mapping[str, Mapping[str, Any]],
    out: Path,
    also_read: Collection[Path],
    done: Callable[[Mapping[str, str]], None],
) -> pd.DataFrame:
    """Report on each exam in a folder of its name, whatever becomes of the others.

    Args:
        done: Called with each exam's summary row, as soon as it is known.
    """
    named = (pair for exam in exams.values() for pair in exam.items())
    inputs = [*also_read, *(Path(value) for name, value in named if is_file(name, value))]
    folder = OutputFolder(out, "summary", inputs)
    folder.check(["summary.csv"])
    rows = {name: {"exam": name, "status": "not run"} for name in exams}

    def publish() -> pd.DataFrame:
        summary = pd.DataFrame(
            [_with_earlier(row, out / name) for name, row in rows.items()],
            columns=[*_SUMMARY, "warnings", "messages", "holds"],
        )
        folder.publish({"summary.csv": csv_file(summary)})
        return summary

    for name, exam in exams.items():
        # A killed process tidies nothing, so the summary lets go of a folder before it changes.
        rows[name]["status"] = "unfinished"
        publish()
        try:
            rows[name] |= run_report(Settings.of({**exam, "out": out / name}), inputs)
            rows[name]["status"] = "held" if rows[name]["holds"] else "done"
        except Exception as error:
            fault = f"{type(error).__name__}: {error}".partition("\n")[0]
            message = public(str(error) if isinstance(error, EquatingError) else fault)
            rows[name] |= {"status": "failed", "messages": message}
        done(_with_earlier(rows[name], out / name))
    return publish()


def _with_earlier(row: dict[str, str], folder: Path) -> dict[str, str]:
    """The row, with a word on any report in its folder that it does not describe."""
    remark = ""
    if row["status"] == "unfinished":
        remark = "Any report in its folder may be this run's or an earlier one."
    elif row["status"] in ("failed", "not run") and (folder / "report.html").exists():
        remark = "Its folder still holds an earlier report."
    return row | {"messages": f"{row.get('messages', '')} {remark}".strip()}
