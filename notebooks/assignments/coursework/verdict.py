"""What a student's notebook earns, and whether those points can be trusted.

A passed check always stands. A failed one stands unless something other than the student's
answer may explain it.
"""

import json
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from coursework.assignment import Assignment, defined, used
from coursework.plan import seeded, steps_for
from coursework.returns import Cell


@dataclass(frozen=True)
class Verdict:
    outcomes: dict[str, dict]  # By check: its "points", and the "error" if it failed
    errors: dict[int, str]  # The kind of exception that stopped each of the student's cells
    trusted: set[str]  # The checks whose outcomes stand
    status: str = "marked"
    reason: str = ""


def judge(assignment: Assignment, cells: list[Cell], seed: int, timeout: float) -> Verdict:
    events, overdue = _run(assignment, cells, seed, timeout)
    outcomes: dict[str, dict] = {}
    for event in events:
        # Where the check first failed says most about the answer, so only a pass replaces it.
        counts = event["event"] == "check" and event["counts"]
        if counts and (event["check"] not in outcomes or not event["error"]):
            outcomes[event["check"]] = event
    errors = {e["cell"]: e["error"]["kind"] for e in events if e["event"] == "cell"}
    passed = {label for label, outcome in outcomes.items() if not outcome["error"]}
    checks = {check.label for check in assignment.having("check")}
    standing = f"As it stands, the checks give {sum(o['points'] for o in outcomes.values()):g}."

    answers = {part.label for part in assignment.having("answer")}
    if answers and not answers & {cell.label for cell in cells}:
        reason = "The cells have lost their metadata, so the answers cannot be told apart."
        return Verdict(outcomes, errors, set(), "needs review", f"{reason} {standing}")
    if passed == checks:
        return Verdict(outcomes, errors, checks)
    if not events or events[-1]["event"] != "finished":
        where = next((e["what"] for e in reversed(events) if "what" in e), "its start")
        cause = f"Stopped after {timeout:g} seconds in" if overdue else "Python crashed in"
        return Verdict(outcomes, errors, passed, "could not be run", f"{cause} {where}.")
    if model := next((event for event in events if event["event"] == "model"), None):
        reason = f"The model solution fails here too ({_spelled(model['error'])})."
        return Verdict(outcomes, errors, passed, "could not be run", reason)
    if doubt := next(_doubts(assignment, cells, events, outcomes), None):
        return Verdict(outcomes, errors, passed, "needs review", f"{doubt} {standing}")
    return Verdict(outcomes, errors, checks)


def _doubts(
    assignment: Assignment, cells: list[Cell], events: list[dict], outcomes: dict[str, dict]
) -> Iterator[str]:
    asked = {name for part in assignment.parts for name in part.asks}
    written = asked.union(*(defined(cell.text) for cell in cells))
    code = "\n".join(cell.text for cell in cells)
    failed = {label: outcome for label, outcome in outcomes.items() if outcome["error"]}
    for event in [*(event for event in events if event["event"] == "cell"), *failed.values()]:
        error, name = event["error"], event["error"]["name"]
        if "cell" in event:
            where = f"Cell {event['cell']}"
            saved = [cell for cell in cells if cell.number == event["cell"]]
        else:
            where = f"The answer to {event['check']}"
            saved = [cell for cell in cells if cell.label == event["check"] and error["line"]]
        if error["outside"]:
            yield f"{where} needs something that is missing here ({_spelled(error)})."
        elif name in written or error["kind"] in ("AssertionError", "NotImplementedError"):
            continue  # A wrong or missing answer, or what follows from one
        elif name and (re.search(rf"\b{re.escape(name)}[.(]", code) or name in dir(np)):
            # The error surfaces where a function is called, and the cure is where it is written.
            users = (f"Cell {cell.number}" for cell in cells if name in used(cell.text))
            yield f"{next(users, where)} uses {name}, which is never imported or defined."
        elif any(cell.ran_cleanly for cell in saved):
            yield f"{where} ran for the student, but fails here ({_spelled(error)})."

    for event in events:
        if event["event"] == "moved":
            yield f"Cell {event['cell']} uses {event['name']} above the cell that defines it."
        elif event["event"] == "check" and event["check"] in failed and not event["error"]:
            yield f"One version of the answer to {event['check']} is right, and another is not."

    present = {cell.label for cell in cells}
    for check in assignment.having("check"):
        lost = [label for label in assignment.answers_for(check) if label not in present]
        if lost and check.label in failed and failed[check.label]["error"]["kind"] == "NameError":
            yield f"The cell {lost[0]} was deleted, merged into another or turned into text."


def _spelled(error: dict) -> str:
    return f"{error['kind']}: {error['name']}" if error["name"] else error["kind"]


def _run(
    assignment: Assignment, cells: list[Cell], seed: int, timeout: float
) -> tuple[list[dict], bool]:
    """The runner's events, and whether it ran out of time. It uses this very Python."""
    parts = [
        asdict(part) | {"code": seeded(part.code, seed) if part.role == "given" else part.code}
        for part in assignment.parts
    ]
    steps = steps_for(assignment, cells, seed)
    with TemporaryDirectory(ignore_cleanup_errors=True) as temporary:
        folder = Path(temporary)
        plan = {"seed": seed, "timeout": timeout, "parts": parts, "steps": steps}
        (folder / "plan.json").write_text(json.dumps(plan))
        events, overdue = folder / "events.jsonl", folder / "overdue"
        events.touch()
        overdue.touch()
        subprocess.run(
            [sys.executable, "-P", Path(__file__).with_name("runner.py"), folder],
            env=os.environ | {"IPYTHONDIR": temporary, "MPLBACKEND": "agg", "PYTHONUTF8": "1"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        return list(map(json.loads, events.read_text().splitlines())), overdue.stat().st_size > 0
