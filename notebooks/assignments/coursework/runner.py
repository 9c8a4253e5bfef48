"""Runs one student's steps, as a program of its own: runner.py FOLDER.

It reads plan.json there, and writes a line to events.jsonl as each thing happens, so that a crash
loses nothing. The student's code and the checks have separate variables. A check gets the
assignment's data afresh, and from the student only the names that the question asks for.

No output and no exception's message is kept, since either could show a hidden check's inputs.
"""

import ast
import faulthandler
import json
import os
import sys
import traceback
from numbers import Real
from pathlib import Path
from typing import Any

from IPython.core.error import UsageError
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

# Failures that come from this machine's differing from the student's. input() gives EOFError.
OUTSIDE = (ImportError, OSError, EOFError, MemoryError, UsageError)
CHECK = "<check>"


class Shell(InteractiveShell):
    """What Jupyter's kernel runs cells in, with nothing to draw on."""

    def enable_matplotlib(self, gui: str | None = None) -> tuple[str, str]:
        return "agg", "agg"

    def showtraceback(self, *_: Any, **__: Any) -> None:
        pass


class Run:
    def __init__(self, folder: Path) -> None:
        self.plan = json.loads((folder / "plan.json").read_text())
        (folder / "plan.json").unlink()
        self.events = (folder / "events.jsonl").open("w", buffering=1)
        self.overdue = (folder / "overdue").open("w")
        (folder / "work").mkdir()
        os.chdir(folder / "work")
        self.shell = Shell.instance(config=Config({"HistoryManager": {"enabled": False}}))
        self.checks = {p["label"]: p for p in self.plan["parts"] if p["role"] == "check"}
        self.kept: dict[str, Any] = {}  # What checks define for later checks
        self.tried: dict[str, dict] = {}  # The outcomes since the student's code last ran

    def mark(self) -> None:
        unsettled, too_early = dict.fromkeys(self.checks), []
        for step in self.plan["steps"]:
            if "cell" in step:
                if isinstance(error := self.cell(step), NameError):
                    too_early.append((error.name, step))
            elif step["check"] in unsettled and self.attempt(**step) and step["counts"]:
                del unsettled[step["check"]]
        for name, step in too_early:  # Cells that were moved above what they need
            if unsettled and name in self.shell.user_ns:
                self.record(event="moved", cell=step["cell"], name=name)
                self.cell(step)
        failed = [label for label in unsettled if not self.attempt(label, counts=True)]
        if failed:
            self.try_model_solution(failed)
        self.record(event="finished")

    def cell(self, step: dict) -> BaseException | None:
        self.begin(f"cell {step['cell']}" if step["cell"] else "the assignment's setup")
        self.tried.clear()
        result = self.shell.run_cell(step["code"])
        if error := result.error_before_exec or result.error_in_exec:
            self.record(event="cell", cell=step["cell"], error=described(error))
        return error

    def attempt(self, check: str, counts: bool) -> bool:
        if check not in self.tried:
            self.begin(f"the answer to {check}")
            self.tried[check] = self.outcome(check, self.shell.user_ns, self.kept)
        self.record(event="check", check=check, counts=counts, **self.tried[check])
        return self.tried[check]["error"] is None

    def try_model_solution(self, failed: list[str]) -> None:
        """A check that the instructor's own answer fails, on these data, proves nothing."""
        self.begin("the model solution")
        model: dict[str, Any] = {"__name__": "__main__", "seed": self.plan["seed"]}
        kept: dict[str, Any] = {}
        for part in self.plan["parts"]:
            if part["role"] == "check":
                error = self.outcome(part["label"], model, kept)["error"]
                if error and part["label"] in failed:
                    self.record(event="model", error=error)
                if part["label"] == failed[-1]:
                    return
                continue
            try:
                self.execute(part["code"], model)
            except Exception as failure:
                return self.record(event="model", error=described(failure))

    def outcome(self, label: str, theirs: dict[str, Any], ours: dict[str, Any]) -> dict:
        check = self.checks[label]
        ours.update(__name__="__main__", seed=self.plan["seed"])
        try:
            for part in self.plan["parts"][: self.plan["parts"].index(check)]:
                if part["role"] == "given":
                    self.execute(part["code"], ours)
                for name in part["asks"] if part["role"] == "answer" else ():
                    ours.pop(name, None)
                    if name in theirs:
                        ours[name] = theirs[name]
            value = self.execute(check["code"], ours, CHECK)
        except BaseException as error:  # A student's function may call sys.exit.
            return {"points": 0, "error": described(error) | {"line": visible_line(error, check)}}
        # As in nbgrader, a check that ends in a number awards that many of its points.
        partial = isinstance(value, Real) and not isinstance(value, bool)
        points = min(max(0, float(value)), check["points"]) if partial else check["points"]
        return {"points": points, "error": None}

    def execute(self, code: str, variables: dict[str, Any], filename: str = "<given>") -> Any:
        """Run the instructor's code, and return the value of its last line."""
        tree = ast.parse(self.shell.transform_cell(code))
        last = tree.body[-1] if tree.body else None
        with self.shell.builtin_trap:
            if not isinstance(last, ast.Expr):
                return exec(compile(tree, filename, "exec"), variables)
            tree.body.pop()
            exec(compile(tree, filename, "exec"), variables)
            return eval(compile(ast.Expression(last.value), filename, "eval"), variables)

    def begin(self, what: str) -> None:
        self.record(event="began", what=what)
        # This ends the process even inside compiled code, which an interrupt would not.
        faulthandler.dump_traceback_later(self.plan["timeout"], exit=True, file=self.overdue)

    def record(self, **event: Any) -> None:
        print(json.dumps(event), file=self.events)


def described(error: BaseException) -> dict:
    kind = next(kind for kind in type(error).__mro__ if kind.__module__ == "builtins")
    name = error.name if isinstance(error, NameError | ImportError) else None
    return {"kind": kind.__name__, "name": str(name or ""), "outside": isinstance(error, OUTSIDE)}


def visible_line(error: BaseException, check: dict) -> str:
    """The line at which a check failed, if the handout shows it."""
    frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == CHECK]
    if not frames:
        return ""
    *above, line = check["code"].lstrip().splitlines()[: frames[0].lineno]
    marks = [text for text in above if "HIDDEN TESTS" in text]
    hidden = marks and "BEGIN" in marks[-1]
    return line.strip() if not hidden and line.strip() in check["shown"] else ""


if __name__ == "__main__":
    Run(Path(sys.argv[1])).mark()
    os._exit(0)  # Without waiting for threads that the student started
