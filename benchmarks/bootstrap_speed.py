"""Time our bootstrap of KBneat beside R equate and pyequate. Run it through speed.py."""

import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from calibration_speed import Row

import equate_lib as eq

REPS = 5_000
# A peer's time is an average over its replications, so ours is a median and not the quickest.
REPEATS = 5
# The peers' cost is the same for every replication, so fewer are timed and the time scaled up.
PEER_REPS = 200
LINEAR = ("tucker_linear", "levine_linear", "levine_true_linear", "chained_linear")

PYEQUATE = """
import sys, time
import numpy as np, pandas as pd, pyequate as peer
new, old, target, reps = sys.argv[1:]
x, y, scores, rng = pd.read_csv(new), pd.read_csv(old), np.arange(37), np.random.default_rng(1)
def tables(x, y):
    columns = x.total, y.total, x.anchor, y.anchor
    results = [f(*columns, scores, 1) for f in (peer.Tucker, peer.LevineOS, peer.LevineTS)]
    results.append(peer.chained(*columns, 0, 36, 0, 12))
    return np.column_stack([result["ey"] for result in results])
def resample(frame):
    return frame.sample(frac=1, replace=True, random_state=rng, ignore_index=True)
equated, start = tables(x, y), time.process_time()
errors = np.std([tables(resample(x), resample(y)) for _ in range(int(reps))], axis=0, ddof=1)
rate = (time.process_time() - start) / int(reps)
np.savetxt(target, np.c_[equated, errors, np.full(37, rate)], delimiter=",")
"""


def time_ours(methods: tuple[str, ...]) -> tuple[eq.Bootstrap, float]:
    times = []
    for _ in range(REPEATS):
        data = eq.datasets.kbneat().scores_only()
        start = time.process_time()
        result = eq.bootstrap(data, methods, reps=REPS, rng=1)
        _ = result.se
        times.append(time.process_time() - start)
    return result, float(np.median(times))


def run_peer(command: list[str]) -> np.ndarray:
    """The peer's tables, errors and seconds a replication, side by side."""
    if shutil.which(command[0]) is None:
        raise RuntimeError(f"{Path(command[0]).name} was not found")
    with tempfile.TemporaryDirectory() as folder:
        target = Path(folder, "result.csv")
        arguments = [*eq.datasets.paths("kbneat"), target, PEER_REPS]
        run = subprocess.run([*command, *map(str, arguments)], capture_output=True, text=True)
        if run.returncode:
            errors = [line for line in run.stderr.splitlines() if "Error" in line]
            raise RuntimeError(errors[-1] if errors else f"it ended with status {run.returncode}")
        return np.loadtxt(target, delimiter=",")


def agreement(ours: eq.Bootstrap, theirs: np.ndarray) -> str:
    """Tables must match; errors, from other random numbers, must be within sampling error."""
    tables, errors = np.split(theirs[:, :-1], 2, axis=1)
    gap = np.abs(np.column_stack([c.equated for c in ours.estimates.values()]) - tables).max()
    ratios = (errors[8:30] / ours.se.to_numpy()[8:30]).mean(axis=0)
    agree = gap < 1e-3 and np.abs(ratios - 1).max() < 3 / np.sqrt(2 * PEER_REPS)
    return (
        f"{'agree' if agree else 'DISAGREE'}: tables within {gap:.0e}, "
        f"ratio of standard errors {ratios.min():.2f} to {ratios.max():.2f}"
    )


def compare(peer_python: str) -> list[Row]:
    """One row for R equate on the eight learners, then one for pyequate on four linear methods."""
    r_script = str(Path(__file__).with_suffix(".R"))
    work = [
        ("eight learners", eq.LEARNERS, "R equate", ["Rscript", r_script]),
        ("four linear methods", LINEAR, "pyequate", [peer_python, "-c", PYEQUATE]),
    ]
    rows = []
    for what, methods, peer, command in work:
        result, seconds = time_ours(methods)
        title = f"Bootstrap of {what}, {REPS:,} replications"
        try:
            theirs = run_peer(command)
        except RuntimeError as error:
            rows.append(Row(title, peer, None, seconds, f"not run: {error}"))
        else:
            rows.append(Row(title, peer, theirs[0, -1] * REPS, seconds, agreement(result, theirs)))
    return rows
