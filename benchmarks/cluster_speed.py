"""Time one study in this process, and on a Dask cluster of one worker on this computer.

Processor time is given for the process that does the work and, apart, for the one that holds
Dask's client and scheduler, which runs beside it.
"""

import os
import time
from statistics import median
from typing import Any
from unittest.mock import patch

import dask
from distributed import Client

import equate_lib as eq

REPS = 1_000
REPEATS = 3
CLUSTERS: dict[str, dict[str, Any]] = {
    "One Dask worker, as Dask starts it": {},
    "One Dask worker, without memory trimming": {
        "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None
    },
}


def study(reps: int, **where: Any) -> float:
    """This process's processor seconds."""
    start = time.process_time()
    eq.run_study("paper", reps=reps, rng=1, progress=False, **where)
    return time.process_time() - start


def on_cluster(config: dict[str, Any]) -> tuple[float, float]:
    """The worker's processor seconds, and those of the client and scheduler."""
    layout = {"n_workers": 1, "threads_per_worker": 1}
    # Dask leaves a worker's variables in this process, where the next worker would inherit them.
    with (
        patch.dict(os.environ),
        dask.config.set(config),
        Client(host="127.0.0.1", dashboard_address=None, **layout) as client,
    ):
        study(10, cluster=client)
        (before,) = client.run(time.process_time).values()
        beside = study(REPS, cluster=client)
        (after,) = client.run(time.process_time).values()
    return after - before, beside


def main() -> None:
    study(10, workers=1)
    runs: dict[str, list[tuple[float, float]]] = {"One local process": []}
    for _ in range(REPEATS):
        runs["One local process"].append((study(REPS, workers=1), 0))
        for where, config in CLUSTERS.items():
            runs.setdefault(where, []).append(on_cluster(config))
    print("| Where | The work (s) | Client and scheduler (s) |\n|---|--:|--:|")
    for where, times in runs.items():
        medians = (f"{median(column):.1f}" for column in zip(*times, strict=True))
        print("|", " | ".join([where, *medians]), "|")


if __name__ == "__main__":
    main()
