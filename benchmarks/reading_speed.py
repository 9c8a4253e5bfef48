"""Processor time and peak memory of reading a file of a million rows, on Linux or macOS.

python benchmarks/reading_speed.py
"""

import multiprocessing
import resource
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import equate_lib as eq

ROWS, ITEMS = 1_000_000, 100


def write(path: Path, layout: str, rows: int, prefix: str) -> None:
    """Synthetic responses, 12 of the items being the anchor, with 2% omitted."""
    rng = np.random.default_rng(1)
    names = [f"A{j}" if j < 12 else f"{prefix}{j}" for j in range(ITEMS)]
    people = rows // ITEMS if layout == "long" else rows
    chance = 1 / (1 + np.exp(-rng.normal(size=(people, 1))))
    right = (rng.random((people, ITEMS), dtype=np.float32) < chance).astype(np.uint8)
    ids = [f"C{n:07}" for n in range(people)]
    if layout == "scores":
        columns = {"id": ids, "total": right.sum(axis=1), "anchor": right[:, :12].sum(axis=1)}
    elif layout == "long":
        columns = {"id": np.repeat(ids, ITEMS), "item": names * people, "score": right.ravel()}
    else:
        cells = np.full((people, 2 * ITEMS), ord(","), np.uint8)
        omitted = rng.random(right.shape, dtype=np.float32) < 0.02
        cells[:, 1::2] = np.where(omitted, ord("-"), right + ord("0"))
        lines = (who + row.tobytes().decode() for who, row in zip(ids, cells, strict=True))
        path.write_text("\n".join([",".join(["id", *names]), *lines]))
        return
    pd.DataFrame(columns).to_csv(path, index=False)


def measure(layout: str, new: Path, old: Path) -> None:
    read = eq.read_neat  # Its first use imports the library, which is not reading.
    start = time.process_time()
    read(new, old, anchor="internal", max_scores=(ITEMS, ITEMS, 12))
    seconds = time.process_time() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    megabytes = peak / (1e6 if sys.platform == "darwin" else 1e3)
    print(
        f"{layout:10} {new.stat().st_size / 1e6:3.0f} MB file {seconds:5.1f} s {megabytes:5.0f} MB"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        new, old = Path(folder, "new.csv"), Path(folder, "old.csv")
        for layout in ("scores", "long", "responses"):
            # Each step has a process of its own, so that the peak is the reader's alone.
            for step in [
                partial(write, new, layout, ROWS, "N"),
                partial(write, old, layout, 10_000, "O"),
                partial(measure, layout, new, old),
            ]:
                process = multiprocessing.Process(target=step)
                process.start()
                process.join()
