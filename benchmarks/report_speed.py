"""Processor time of the default report, beside the same report by chained linear equating.

Each is one whole command on a synthetic exam's item responses, start-up and figures included.
It needs Linux or macOS.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd

import equate_lib as eq

SIZES = ((2_000, 100), (20_000, 100), (2_000, 300))


def write_exam(folder: Path, candidates: int, items: int) -> list[Path]:
    population = eq.Population.simple(length=items, anchor_length=items * 3 // 10, gap=0.3)
    data = population.sample(candidates, responses=True, rng=1)
    paths = [folder / "new.csv", folder / "old.csv"]
    for path, form in zip(paths, (data.x_items, data.y_items), strict=True):
        assert form is not None
        pd.DataFrame(form.responses, columns=form.names).to_csv(path, index=False)
    return paths


def processor_seconds(*arguments: object) -> float:
    """The user and system time of one run of the command line, over all its threads."""
    command = [sys.executable, "-m", "equate_lib", *map(str, arguments)]
    before = os.times()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    after = os.times()
    spent = [times.children_user + times.children_system for times in (before, after)]
    return spent[1] - spent[0]


def report_seconds(paths: list[Path], items: int, *options: str) -> float:
    with tempfile.TemporaryDirectory() as out:
        shared = ["--anchor", "internal", "--cut", items * 6 // 10, "--seed", 1, "--out", out]
        return processor_seconds("report", *paths, *shared, *options)


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    print("| Candidates a form | Items | Default (s) | Chained linear (s) | Ratio |")
    print("|--:|--:|--:|--:|--:|")
    for candidates, items in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            paths = write_exam(Path(folder), candidates, items)
            default = report_seconds(paths, items)
            linear = report_seconds(paths, items, "--method", "chained_linear")
        times = f"{default:.1f} | {linear:.1f} | {default / linear:.1f}"
        print(f"| {candidates:,} | {items} | {times} |", flush=True)


if __name__ == "__main__":
    main()
