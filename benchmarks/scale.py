"""Measure time and peak memory at the usual size and far beyond it, on synthetic exams.

Each case runs in a process of its own. Memory is that process's peak, Python and the input
included. It needs Linux or macOS.
"""

import multiprocessing
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from calibration_speed import simulate

import equate_lib as eq

Work = Callable[[], object]


def exam(items: int, examinees: int, *, responses: bool = False) -> eq.NeatData:
    population = eq.Population.simple(length=items, anchor_length=items * 3 // 10, gap=0.3)
    return population.sample(examinees, responses=responses, rng=1)


def bootstrap(items: int, examinees: int, reps: int) -> Work:
    data = exam(items, examinees)
    return lambda: eq.bootstrap(data, eq.LEARNERS, reps=reps, rng=1).se


def plus(items: int, examinees: int) -> Work:
    data = exam(items, examinees, responses=True)
    return lambda: eq.equate(data, "3e_plus", rng=1)


def calibrate(examinees: int) -> Work:
    responses = simulate(examinees, 60)
    return lambda: eq.calibrate(responses)


def study(reps: int) -> Work:
    return lambda: eq.run_study("paper", drifts=[0.3], sizes=[1000], reps=reps, rng=1, workers=1)


def read_and_equate(examinees: int) -> Work:
    data, folder = exam(40, examinees), tempfile.TemporaryDirectory()
    for name, table in (("new.csv", data.x_counts), ("old.csv", data.y_counts)):
        rows = np.repeat(np.argwhere(table >= 0), table.ravel().astype(int), axis=0)
        pd.DataFrame(rows, columns=["total", "anchor"]).to_csv(Path(folder.name, name), index=False)

    def work() -> object:
        files = (Path(folder.name, name) for name in ("new.csv", "old.csv"))
        return eq.equate(eq.read_neat(*files, anchor="internal", max_scores=(40, 40, 12)), rng=1)

    return work


CASES: list[tuple[str, Callable[..., Work], tuple[int, ...]]] = [
    ("Bootstrap: 40 items, 2,000 a form, 1,000 replications", bootstrap, (40, 2_000, 1_000)),
    ("… 10,000 replications", bootstrap, (40, 2_000, 10_000)),
    ("… 100,000 replications", bootstrap, (40, 2_000, 100_000)),
    ("… a million a form", bootstrap, (40, 1_000_000, 1_000)),
    ("… 200 items", bootstrap, (200, 2_000, 1_000)),
    ("… 400 items", bootstrap, (400, 2_000, 1_000)),
    ("3E+ from responses: 40 items, 2,000 a form", plus, (40, 2_000)),
    ("… 20,000 a form", plus, (40, 20_000)),
    ("… 500,000 a form", plus, (40, 500_000)),
    ("… 200 items", plus, (200, 2_000)),
    ("Score files to a 3E+ table: a million a form", read_and_equate, (1_000_000,)),
    ("3PL calibration: 60 items, a million examinees", calibrate, (1_000_000,)),
    ("One condition of the study on one core: 1,000 replications", study, (1_000,)),
    ("… 100,000 replications", study, (100_000,)),
]


def measure(case: int) -> tuple[float, float, float]:
    _, prepare, arguments = CASES[case]
    work = prepare(*arguments)
    start = time.process_time(), time.perf_counter()
    work()
    processor, clock = time.process_time() - start[0], time.perf_counter() - start[1]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return processor, clock, peak / (1e6 if sys.platform == "darwin" else 1e3)


def main() -> None:
    print("| Work | Processor | Clock | Peak memory |\n|---|--:|--:|--:|")
    for case, (title, _, _) in enumerate(CASES):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            processor, clock, megabytes = pool.submit(measure, case).result()
        print(f"| {title} | {processor:.2f} s | {clock:.2f} s | {megabytes:.0f} MB |", flush=True)


if __name__ == "__main__":
    main()
