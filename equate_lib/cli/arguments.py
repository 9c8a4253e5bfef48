"""The commands' flags. Values stay text here; the settings parse them, as they do from a file."""

import argparse
import re
from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any

from equate_lib._util.version import __version__
from equate_lib.settings.report import OWN, READING

_SHARED = ("example", "method", "seed", "reps")
_REPORT = {
    "output": ("out", "title", "formats", "synthetic"),
    "cuts and scale scores": (
        *("cut", "scale_cut", "cut_rule", "scale_table", "scale_sheet", "raw_column"),
        *("scale_column", "increment", "rounding", "limits", "ends"),
    ),
    "evidence": ("drop_items", "compare"),
}
_STUDY = {
    "preset": "The design to start from: paper, the default.",
    "seed": "The seed of all random numbers; by default 1.",
    "out": "The folder to write in. An interrupted study resumes there.",
    "drifts": "Differences in mean ability between the groups, as in 0.1,0.3,0.5.",
    "sizes": "Examinees a group, as in 200,500.",
    "reps": "Replications of each condition.",
    "powers": "Powers of the weighting schemes, as in 1,2,50.",
    "learners": "The ensembles' learners, by name.",
    "methods": "Further methods to score beside them, by name.",
    "weight_drift": "The drift at which the weights are learned.",
    "pool_size": "Simulated examinees in each group's pool.",
    "error": "The learners' error measure, such as mean_absolute.",
    "workers": "Processes to use; by default all cores, when that pays.",
    "cluster": "The address of a Dask scheduler to use in their place.",
    "chunk_size": "Replications sent to a worker at a time. It does not change the results.",
}


class _Parser(argparse.ArgumentParser):
    """Refuses shortened flags, which a later flag could make ambiguous, and suggests spellings."""

    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, argument_default=argparse.SUPPRESS, **options)
        # A list of codes such as -9,-1 is a value, not a flag.
        self._negative_number_matcher = re.compile(r"-\.?\d")

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        given, extra = super().parse_known_args(args, namespace)
        for word in extra:
            if word.startswith("-") or "files" not in given:
                name = word.partition("=")[0]
                close = get_close_matches(name, self._option_string_actions, n=1)
                self.error(f"{name} is not known." + "".join(f" Did you mean {c}?" for c in close))
            given.files = [*given.files, word]
        return given, []

    def error(self, message: str) -> Any:
        self.exit(2, f"{self.prog}: error: {message}\nSee `{self.prog} --help`.\n")


class _Once(argparse.Action):
    def __call__(self, parser: Any, namespace: Any, values: Any, flag: str | None = None) -> None:
        if self.dest in namespace:
            parser.error(
                f"{flag} is given twice. Give it once, with commas between several values."
            )
        setattr(namespace, self.dest, values)


def parser() -> argparse.ArgumentParser:
    top = _Parser(prog="equate-lib", description="Equate a new test form to an old one.")
    top.add_argument("--version", action="version", version=f"equate-lib {__version__}")
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, usage: str, purpose: str) -> argparse.ArgumentParser:
        prog = f"equate-lib {name}"
        return commands.add_parser(
            name, prog=prog, usage=f"{prog} {usage} [options]", help=purpose, description=purpose
        )

    files = "NEW OLD --anchor {internal,external,none}"
    equate = command("equate", files, "Print the conversion table as CSV.")
    _add_equating(equate)
    _add_reading(equate)

    report = command("report", f"{files} --out DIR", "Write a report, with its tables.")
    report.add_argument("--settings", action=_Once, metavar="FILE", help="A YAML file of settings.")
    _add_equating(report)
    for heading, names in _REPORT.items():
        _add_settings(report.add_argument_group(heading), names)
    _add_reading(report)

    study = command("study", "--preset paper --seed 1 --out DIR", "Run a simulation study.")
    for name, text in _STUDY.items():
        study.add_argument(
            _flag(name), action=_Once, metavar="X", help=text, required=name == "out"
        )
    return top


def _add_equating(command: argparse.ArgumentParser) -> None:
    text = "The new form's file and the old form's; or one file that holds both."
    command.add_argument("files", nargs="*", default=[], metavar="NEW OLD", help=text)
    _add_settings(command, _SHARED)
    text = "An option of the method, such as weight=0.5. Repeat the flag for several."
    command.add_argument("--option", dest="options", action="append", metavar="NAME=X", help=text)


def _add_settings(group: Any, names: Iterable[str]) -> None:
    for name in names:
        how = {"action": "store_true"} if name == "synthetic" else {"action": _Once, "metavar": "X"}
        text = OWN[name].metadata["help"]
        group.add_argument(_flag(name), help=text, **how)


def _add_reading(command: argparse.ArgumentParser) -> None:
    group = command.add_argument_group(
        "reading the files",
        "Where the files differ, put new- or old- before a flag marked *, as in --new-sheet.",
    )
    for name, option in READING.items():
        text = option.help + (f" One of {', '.join(option.choices)}." if option.choices[3:] else "")
        text += " *" * (f"new_{name}" in READING)
        hidden = option.side and name[4:] in READING
        shown = argparse.SUPPRESS if hidden else text.replace("%", "%%")
        group.add_argument(_flag(name), action=_Once, metavar="X", help=shown)


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def as_flags(message: str, command: str = "equate") -> str:
    """A message of the library's, with its settings spelt as flags.

    >>> as_flags("Say anchor=internal, or declare missing=. weight=2 is too large.")
    'Say --anchor internal, or declare --missing. weight=2 is too large.'
    """

    names = _STUDY if command == "study" else {*OWN, *READING}

    def respelt(found: re.Match[str]) -> str:
        name, value = found.groups()
        flag = "--option" if name == "options" else _flag(name)
        return f"{flag} {value}".strip() if name in names else found[0]

    message = re.sub(r"(?<=declare )(max_scores|item_max)\b(?!=)", r"\1=", message)
    return re.sub(r"(?<![\w/\\.-])(\w+)=([^\s.,;:)]?)", respelt, message)
