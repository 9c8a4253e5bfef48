"""Time our calibration beside R mirt and PyPI mirt, on the same responses.

    python benchmarks/calibration_speed.py [--quick] [--million] [--models ...] [--mirt-python PATH]

R mirt needs Rscript on the PATH. PyPI mirt is looked for in this Python, or in the one named by
--mirt-python or the environment variable MIRT_PYTHON. Every program uses 61 ability points, its
own default stopping rule and no standard errors. Only the fit is timed, in processor time.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import equate_lib as eq

USUAL, LARGE, MILLION = (1_655, 36), (50_000, 60), (1_000_000, 60)
RATED, PISA = (2_000, 30), 1
MODELS = {"3pl": "3PL", "pcm": "Partial credit", "gpcm": "GPCM", "graded": "Graded"}
PRIORS = {"default": "with priors", "beta": "with beta priors", None: "without priors"}
# PyPI mirt has no logit-normal prior, so both sides use the beta one there.
WORK = [
    (USUAL, "3pl", "R mirt", "default"),
    (USUAL, "3pl", "PyPI mirt", "beta"),
    (USUAL, "3pl", "PyPI mirt", None),
    (LARGE, "3pl", "R mirt", "default"),
    (LARGE, "3pl", "PyPI mirt", "beta"),
    *((size, model, "R mirt", None) for size in (PISA, RATED) for model in list(MODELS)[1:]),
]
LARGEST_CURVE_GAP = 0.01

PYPI_MIRT = """
import sys, time
import mirt, numpy as np
from mirt.estimation.priors import BetaPrior, LogNormalPrior
source, target, repeats, priors = sys.argv[1:]
responses = np.loadtxt(source, delimiter=",", dtype=int)
options = {"n_quadpts": 61, "compute_standard_errors": False}
if priors == "beta":
    # Its acceleration helps with priors; without them, its native code is quicker.
    options["accelerate"] = "squarem"
    options["priors"] = {
        "discrimination": LogNormalPrior(np.log(1.7), 0.5), "guessing": BetaPrior(5, 17)
    }
seconds = np.inf
for _ in range(int(repeats)):
    start = time.process_time()
    p = mirt.fit_mirt(responses, "3PL", **options).model.parameters
    seconds = min(seconds, time.process_time() - start)
columns = p["discrimination"], p["difficulty"], p["guessing"]
np.savetxt(target, np.c_[*columns], delimiter=",", header="a,b,c", comments="")
print(seconds)
"""


class Row(NamedTuple):
    """One comparison. If the peer could not run, its seconds are None and `agreement` says why."""

    work: str
    peer: str
    peer_seconds: float | None
    our_seconds: float
    agreement: str


def simulate(examinees: int, items: int) -> np.ndarray:
    rng = np.random.default_rng(2023)
    truth = eq.ItemParameters(
        rng.lognormal(-0.1, 0.3, items), rng.normal(0, 1, items), rng.beta(5, 20, items)
    )
    responses = np.empty((examinees, items), dtype=np.int8)
    for block in np.array_split(responses, examinees // 10_000 + 1):
        block[:] = rng.random(block.shape) < truth.probability(rng.normal(size=len(block)))
    return responses


def responses_for(size: tuple[int, int] | int) -> tuple[np.ndarray, str]:
    """Item scores, with -1 for not presented, and what they are."""
    if isinstance(size, int):
        responses = eq.datasets.pisa_responses()[size].fillna(-1).to_numpy(np.int8)
        return responses, "PISA booklet {}, {:,} x {}".format(size, *responses.shape)
    if size != RATED:
        return simulate(*size), "{:,} x {}".format(*size)
    rng = np.random.default_rng(2023)
    steps = rng.normal(0, 0.7, (size[1], 1)) + rng.normal([-1.2, -0.4, 0.4, 1.2], 0.3, (size[1], 4))
    frame = pd.DataFrame(steps, columns=["b1", "b2", "b3", "b4"])
    frame = frame.assign(a=rng.lognormal(-0.6, 0.3, size[1]), model="gpcm")
    truth = eq.ItemParameters.from_frame(frame, D=1.7)
    below = truth.category_probabilities(rng.normal(size=size[0])).cumsum(axis=-1)[..., :-1]
    responses = (rng.random((*size, 1)) > below).sum(axis=-1, dtype=np.int8)
    return responses, "{:,} x {} scored 0 to 4".format(*size)


def log_posterior(items: eq.ItemParameters, responses: np.ndarray, priors: str | None) -> float:
    """The objective, written apart from the library so that it judges both sides alike."""
    from scipy import special, stats

    theta = np.linspace(-6, 6, 61)
    logs = np.log(items.category_probabilities(theta).clip(min=1e-15))
    joint = sum((responses == k) @ logs[..., k].T for k in range(logs.shape[-1]))
    value = special.logsumexp(joint + special.log_softmax(-(theta**2) / 2), axis=1).sum()
    if priors is not None:
        value += stats.lognorm.logpdf(1.7 * items.a, 0.5, scale=1.7).sum()
    if priors == "default":
        value += stats.norm.logpdf(special.logit(items.c), -1.4, 0.5).sum()
    if priors == "beta":
        value += stats.beta.logpdf(items.c, 5, 17).sum()
    return float(value)


def time_ours(
    responses: np.ndarray, model: str, priors: str | None, repeats: int
) -> tuple[eq.Calibration, float]:
    seconds = np.inf
    if responses.min() < 0:
        responses = np.where(responses < 0, np.nan, responses)
    for _ in range(repeats):
        start = time.process_time()
        fit = eq.calibrate(responses, model=model, priors=priors)
        seconds = min(seconds, time.process_time() - start)
    return fit, seconds


def time_peer(
    peer: str, responses: np.ndarray, model: str, priors: str | None, repeats: int, python: str
) -> tuple[eq.ItemParameters, float]:
    """The peer's estimates and time. Raises RuntimeError, with the reason, if it cannot run."""
    command, option = [python, "-c", PYPI_MIRT], str(priors)
    if peer == "R mirt":
        command, option = ["Rscript", str(Path(__file__).with_suffix(".R"))], model
    if shutil.which(command[0]) is None:
        raise RuntimeError(f"{Path(command[0]).name} was not found")
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "responses.csv"), Path(folder, "fit.csv")
        np.savetxt(source, responses, fmt="%d", delimiter=",")
        arguments = [str(source), str(target), str(repeats), option]
        run = subprocess.run([*command, *arguments], capture_output=True, text=True, check=False)
        if run.returncode:
            errors = [line for line in run.stderr.splitlines() if "Error" in line]
            raise RuntimeError(errors[-1] if errors else f"it ended with status {run.returncode}")
        return eq.read_parameters(target, D=1), float(run.stdout.split()[-1])


def agreement(
    ours: eq.ItemParameters, theirs: eq.ItemParameters, responses: np.ndarray, priors: str | None
) -> str:
    """Agreement means close item curves, and an optimum of ours no lower than the peer's."""
    theta = np.linspace(-2, 2, 41)
    # PyPI mirt holds c at 0.5 or less, so an item at that limit has not reached its optimum.
    capped = (np.abs(theirs.c - 0.5) < 1e-6) & (ours.c > 0.5)
    gap = np.abs(ours.category_probabilities(theta) - theirs.category_probabilities(theta))
    gap = gap[:, ~capped].max()
    lead = log_posterior(ours, responses, priors) - log_posterior(theirs, responses, priors)
    verdict = "agree" if gap < LARGEST_CURVE_GAP and lead > -0.01 else "DISAGREE"
    aside = f" (but for {capped.sum()} at the peer's limit of c = 0.5)" if capped.any() else ""
    return f"{verdict}: curves within {gap:.4f}{aside}, our log-posterior {lead:+.4f}"


def compare(
    *, quick: bool = False, mirt_python: str | None = None, models: Collection[str] = MODELS
) -> list[Row]:
    """Run every comparison; `quick` leaves out the large sample and runs the peers once."""
    python = mirt_python or os.environ.get("MIRT_PYTHON") or sys.executable
    rows = []
    for size, model, peer, priors in WORK:
        if (quick and size == LARGE) or model not in models:
            continue
        (responses, what), repeats = responses_for(size), 1 if size == LARGE else 3
        fit, our_seconds = time_ours(responses, model, priors, repeats)
        work = f"{MODELS[model]} {PRIORS[priors]}, {what}"
        try:
            runs = 1 if quick else repeats
            theirs, seconds = time_peer(peer, responses, model, priors, runs, python)
        except RuntimeError as error:
            rows.append(Row(work, peer, None, our_seconds, f"not run: {error}"))
        else:
            verdict = agreement(fit.parameters, theirs, responses, priors)
            rows.append(Row(work, peer, seconds, our_seconds, verdict))
    return rows


def at_scale(examinees: int = MILLION[0], items: int = MILLION[1]) -> tuple[float, float]:
    """Seconds, and the most megabytes allocated at once, the responses included."""
    responses = simulate(examinees, items)
    tracemalloc.start()
    fit, seconds = time_ours(responses, "3pl", "default", 1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    if not fit.convergence.converged:
        raise RuntimeError(f"The calibration of {examinees:,} examinees did not converge.")
    return seconds, (peak + responses.nbytes) / 1e6


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--quick", action="store_true", help="leave out 50,000 x 60")
    parser.add_argument("--million", action="store_true", help="also time a million examinees")
    parser.add_argument("--mirt-python", help="a Python in which PyPI mirt is installed")
    parser.add_argument("--models", nargs="+", choices=MODELS, default=MODELS)
    options = parser.parse_args()
    rows = compare(quick=options.quick, mirt_python=options.mirt_python, models=options.models)
    for work, peer, theirs, ours, verdict in rows:
        ratio = "" if theirs is None else f" {theirs:.2f} s, ratio {theirs / ours:.0f}"
        print(f"{work}: ours {ours:.3f} s; {peer}{ratio}; {verdict}")
    if options.million:
        seconds, megabytes = at_scale()
        print(f"3PL with priors, 1,000,000 x 60: ours {seconds:.1f} s, {megabytes:.0f} MB")
    return int(any(row.agreement.startswith("DISAGREE") for row in rows))


if __name__ == "__main__":
    sys.exit(main())
