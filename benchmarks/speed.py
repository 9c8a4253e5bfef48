"""Time the library beside its peers on the same work, and check that the answers agree.

R's packages need Rscript on the PATH. PyPI's mirt and pyequate are looked for in the Python
named by --peer-python. A peer that cannot run is reported as such. Times are processor time,
added up over all threads.
"""

import argparse
import sys
import tempfile
import time
from itertools import product
from statistics import median

import bootstrap_speed
import calibration_speed
from accuracy_exams import draw
from bootstrap_speed import REPEATS
from calibration_speed import Row
from report_speed import processor_seconds

import equate_lib as eq

STUDY_REPLICATIONS = 1_500
KBNEAT = (
    *map(str, eq.datasets.paths("kbneat")),
    "--anchor",
    "internal",
    "--max-scores",
    "36,36,12",
)
COMMANDS = {
    "Start-up: --version": ("--version",),
    "A linear table of KBneat, from its files": ("equate", *KBNEAT, "--method", "tucker_linear"),
    "The example report, command to HTML": ("report", "--example", "kbneat", "--out"),
}


def command_seconds(*arguments: str) -> float:
    """The median of five runs of the command line, from start-up to exit.

    A last argument of --out is given a fresh folder.
    """
    times = []
    for _ in range(REPEATS):
        with tempfile.TemporaryDirectory() as folder:
            times.append(processor_seconds(*arguments, *[folder] * (arguments[-1] == "--out")))
    return median(times)


def plus_seconds(*, responses: bool, se_reps: int) -> float:
    """The median over five pseudo-tests cut from ADM."""
    times = []
    for rep in range(REPEATS):
        data = draw("adm", 200, 0.5, None, 1, rep).data
        start = time.process_time()
        eq.equate(data if responses else data.scores_only(), "3e_plus", se_reps=se_reps, rng=1)
        times.append(time.process_time() - start)
    return median(times)


def study_row(r_equate: Row) -> Row:
    seconds = command_seconds("study", "--preset", "paper", "--seed", "1", "--out")
    work, peer = "The paper's study, start-up included", "R equate's bootstrap rate"
    if r_equate.peer_seconds is None:
        return Row(work, peer, None, seconds, r_equate.agreement)
    theirs = r_equate.peer_seconds / bootstrap_speed.REPS * STUDY_REPLICATIONS
    return Row(work, peer, theirs, seconds, "projected, not run")


def rows_without_peers() -> list[Row]:
    rows = []
    for source, se_reps in product(("responses", "scores"), (0, 200)):
        seconds = plus_seconds(responses=source == "responses", se_reps=se_reps)
        work = f"3E+ from {source}, {'with full standard errors' if se_reps else 'one fit'}"
        rows.append(Row(work, "", None, seconds, ""))
    for work, command in COMMANDS.items():
        rows.append(Row(work, "", None, command_seconds(*command), ""))
    return rows


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="leave out the 50,000 x 60 fits")
    parser.add_argument("--peer-python", default=sys.executable, help="default: this Python")
    options = parser.parse_args()
    rows = bootstrap_speed.compare(options.peer_python)
    rows += [study_row(rows[0]), *rows_without_peers()]
    rows += calibration_speed.compare(quick=options.quick, mirt_python=options.peer_python)
    print("| Work | Ours | Peer | Theirs | Ratio | Answers |\n|---|--:|---|--:|--:|---|")
    for work, peer, theirs, ours, verdict in rows:
        versus = " | " if theirs is None else f"{theirs:.3g} s | {theirs / ours:,.0f}"
        print(f"| {work} | {ours:.3g} s | {peer} | {versus} | {verdict} |")
    return int(any(row.agreement.startswith("DISAGREE") for row in rows))


if __name__ == "__main__":
    sys.exit(main())
