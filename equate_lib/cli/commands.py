"""What each command does. Each imports only what it uses, so that the others start quickly."""

import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from shutil import rmtree
from tempfile import TemporaryDirectory
from typing import Any

from equate_lib._util.text import printable
from equate_lib.cli.arguments import as_flags
from equate_lib.errors import InputError
from equate_lib.notes import Note
from equate_lib.settings.report import OWN, Settings, typed

_CHECKPOINT = ".equate-lib-unfinished-study"
_STUDY_LISTS = ("drifts", "sizes", "powers", "learners", "methods")


def say(message: object) -> None:
    """Tell the user something, if anyone is listening."""
    if sys.stderr is not None:
        with suppress(OSError):
            print(printable(str(message)), file=sys.stderr, flush=True)


def _named(given: dict[str, Any]) -> dict[str, Any]:
    """The flags, with the files under their settings' names."""
    if len(files := given.pop("files")) > 2:
        raise InputError(
            f"Give the new form's file and the old form's, not {len(files)}: {', '.join(files)}. "
            "Put quotes round a name with spaces, and no space after a comma."
        )
    return dict(zip(("new", "old"), files, strict=False)) | given


def equate(given: dict[str, Any]) -> int:
    from equate_lib.reading.exam import read_neat
    from equate_lib.reports.analysis import with_own_errors
    from equate_lib.reports.spreadsheets import csv_text
    from equate_lib.uncertainty.bootstrap import bootstrap

    settings = Settings.of(_named(given))
    data = read_neat(settings.new, settings.old, **settings.reading)
    method, reps = settings.chosen_method(), settings.reps
    result = with_own_errors(method, data, reps) if reps else method(data)
    frame, notes = result.to_frame(), list(result.notes)
    if reps and getattr(result, "replicates", None) is None:
        resamples = bootstrap(
            data, {result.method: getattr(result, "ensemble", method)}, reps=reps, rng=settings.seed
        )
        frame = frame.drop(columns="se", errors="ignore")
        frame.insert(2, "se", resamples.se.to_numpy()[:, 0])
        notes += resamples.notes
    if settings.synthetic:
        notes.insert(0, Note("synthetic", "These data are synthetic."))
    for note in notes:
        say(as_flags(str(note)))
    sys.stdout.write(csv_text(frame))
    return 0


def report(given: dict[str, Any]) -> int:
    from equate_lib.reports.runs import run_report, run_reports
    from equate_lib.settings.files import overridden, read_settings

    also_read = [Path(given.pop("settings"))] if "settings" in given else []
    shared, exams = read_settings(also_read[0]) if also_read else ({}, {})
    flags = _named(given)
    if not exams:
        settings = Settings.of(overridden(shared, flags))
        _tell(run_report(settings, also_read))
        say(f"Wrote {Path(settings.out or '', 'report.html')}")
        return 0
    if "new" in flags:
        raise InputError(f"{also_read[0]} lists its exams' files; name none on the command line.")
    if (named := flags.get("out", shared.get("out"))) is None:
        raise InputError("Name a folder for the reports, with out=.")
    out = OWN["out"].metadata["parse"]("out", named)
    listed = {
        name: overridden({"title": name}, shared, exam, flags) for name, exam in exams.items()
    }
    summary = run_reports(listed, out, also_read, _tell)
    failed = summary.exam[summary.status != "done"]
    say(f"Wrote {len(summary) - len(failed)} of {len(summary)} reports and {out / 'summary.csv'}")
    if len(failed):
        say(f"Failed: {', '.join(failed)}")
    return int(len(failed) > 0)


def _tell(row: Mapping[str, str]) -> None:
    """One exam's outcome."""
    exam = f"{row['exam']}: " if "exam" in row else ""
    if row.get("status") == "failed":
        say(f"{exam}error: {as_flags(row['messages'])}")
        return
    for message in row["messages"].splitlines():
        say(f"{exam}Warning: {as_flags(message)}")
    outcome = f"{exam}Equated by {row['method']}."
    if row.get("cut"):
        cut, rate = float(row["cut"]), float(row["pass_rate"])
        outcome += f" The cut is {cut:g} on the new form; {rate:.1%} reach it."
    say(outcome)


def study(given: dict[str, Any]) -> int:
    from equate_lib.reports.folders import OutputFolder
    from equate_lib.studies.running import run_study

    out, seed = (OWN[k].metadata["parse"](k, given.pop(k, 1)) for k in ("out", "seed"))
    preset, cluster = given.pop("preset", "paper"), given.pop("cluster", None)
    options = {name: typed(f"{v}," if name in _STUDY_LISTS else v) for name, v in given.items()}
    folder = OutputFolder(out, "study")
    folder.check(["summary.csv", "weights.csv", "study.json"])
    options |= {"rng": seed, "cluster": cluster, "checkpoint": out / _CHECKPOINT}
    try:
        result = run_study(preset, **options)
    except KeyboardInterrupt:
        say("The same command will resume from the conditions that were finished.")
        raise
    with TemporaryDirectory() as draft:
        result.write(draft)
        paths = sorted(Path(draft).iterdir(), key=lambda path: path.name != "summary.csv")
        folder.publish({path.name: path.read_bytes() for path in paths})
    rmtree(out / _CHECKPOINT, ignore_errors=True)
    for note in result.notes:
        say(note)
    say(f"Wrote {out / 'summary.csv'}")
    return 0
