"""Time one study in this process, and on a Dask cluster of one worker on this computer.

Processor time is given for the process that does the work and, apart, for the one that holds
Dask's client and scheduler, which runs beside it.
"""

import time
from statistics import median
from typing import Any

from distributed import Client

import equate_lib as eq

REPS = 1_000
REPEATS = 3


def study(reps: int, **where: Any) -> tuple[float, float]:
    """This process's processor seconds, and the seconds by the clock."""
    start = time.process_time(), time.perf_counter()
    eq.run_study("paper", reps=reps, rng=1, progress=False, **where)
    return time.process_time() - start[0], time.perf_counter() - start[1]


def main() -> None:
    layout = {"n_workers": 1, "threads_per_worker": 1}
    local, remote = [], []
    study(10, workers=1)
    for _ in range(REPEATS):
        local.append(study(REPS, workers=1))
        with Client(host="127.0.0.1", dashboard_address=None, **layout) as client:
            study(10, cluster=client)
            (before,) = client.run(time.process_time).values()
            beside, clock = study(REPS, cluster=client)
            (after,) = client.run(time.process_time).values()
        remote.append((after - before, clock, beside))
    print("| Where | Processor (s) | Clock (s) | Client and scheduler (s) |\n|---|--:|--:|--:|")
    for where, runs in (("One local process", local), ("One Dask worker", remote)):
        medians = (f"{median(column):.1f}" for column in zip(*runs, strict=True))
        print("|", " | ".join([where, *medians]), "|")


if __name__ == "__main__":
    main()
