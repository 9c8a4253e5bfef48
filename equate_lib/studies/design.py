"""What a study does: its grid, population and methods."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import numpy as np

from equate_lib import datasets
from equate_lib._util.validators import require_choice, require_count, require_flag, require_number
from equate_lib.ensembles.empirical import SMALLEST_POOL, recorded_seed
from equate_lib.ensembles.stored import is_registered
from equate_lib.ensembles.weighting import check_power, scheme_name
from equate_lib.errors import InputError
from equate_lib.methods.base import Method
from equate_lib.methods.registry import LEARNERS, labelled_methods
from equate_lib.populations.measures import SCORE_ERRORS
from equate_lib.populations.simulated import Population
from equate_lib.storage import plain

T = TypeVar("T")

REFERENCE = "reference"
_PAPER = {
    "drifts": (0.1, 0.3, 0.5),
    "sizes": (200, 500, 1000, 1500, 2000),
    "reps": 100,
    "powers": (1, 2, 5, 50, 100),
    "learners": LEARNERS,
    "weight_drift": 0.3,
    "pool_size": 10_000,
    "error": "mean_absolute",
}
PRESETS: Mapping[str, Mapping[str, Any]] = {
    "paper": _PAPER,
    # Group Y is the weaker. This contradicts the paper's text, and was found by looking for a
    # reading that gives its results.
    "paper_reversed": _PAPER | {"drifts": (-0.1, -0.3, -0.5), "weight_drift": -0.3},
}

# A pool is held in memory with its responses. Replications cost only time.
_MOST_EXAMINEES, _MOST_REPS = 1_000_000, 10_000_000
_BLOCK = 100
_BLOCK_IF_LOOPED = 10
_NUMBERS_A_BLOCK = 2_000_000


@dataclass(frozen=True, eq=False)
class Design:
    """Everything that decides a study's numbers. `run_study` explains each setting."""

    population: Population
    drifts: tuple[float, ...]
    sizes: tuple[int, ...]
    reps: int
    powers: tuple[float, ...]
    learners: Mapping[str, Method]
    methods: Mapping[str, Method]
    weight_drift: float
    pool_size: int
    error: str
    reuse_pool: bool
    rng: int

    @staticmethod
    def of(preset: str, **given: Any) -> "Design":
        """A preset with the settings that are not None put in its place, all checked."""
        require_choice("preset", preset, PRESETS)
        chosen = {**PRESETS[preset], **{k: v for k, v in given.items() if v is not None}}
        require_choice("error", chosen["error"], SCORE_ERRORS)
        population = chosen["population"] if "population" in chosen else _paper_population()
        if not isinstance(population, Population):
            raise InputError(
                f"population must be a Population, not {type(population).__name__}. Build one "
                "with Population.from_data(data) or Population.simple()."
            )
        examinees = partial(require_count, most=_MOST_EXAMINEES)
        design = Design(
            population=population,
            drifts=_levels("drifts", chosen["drifts"], lambda v: require_number("drift", v) + 0.0),
            sizes=_levels("sizes", chosen["sizes"], lambda v: examinees("sizes", v, minimum=2)),
            reps=require_count("reps", chosen["reps"], most=_MOST_REPS),
            powers=_levels("powers", chosen["powers"], check_power),
            learners=labelled_methods(chosen["learners"]),
            methods=labelled_methods(chosen["methods"]) if chosen.get("methods") else {},
            weight_drift=require_number("weight_drift", chosen["weight_drift"]),
            pool_size=examinees("pool_size", chosen["pool_size"], minimum=SMALLEST_POOL),
            error=chosen["error"],
            reuse_pool=require_flag("reuse_pool", chosen.get("reuse_pool", False)),
            rng=recorded_seed(chosen.get("rng")),
        )
        label, count = Counter(design.labels).most_common(1)[0]
        if count > 1:
            raise InputError(
                f"Two of the study's methods are called {label}. The learners are scored anyway; "
                "to give a method another label, pass {label: method}."
            )
        return design

    @property
    def conditions(self) -> list[tuple[float, int]]:
        return [(drift, n) for drift in self.drifts for n in self.sizes]

    @property
    def labels(self) -> list[str]:
        """Every method that is scored, in the order of the results."""
        return [REFERENCE, *map(scheme_name, self.powers), *self.learners, *self.methods]

    @property
    def uses_responses(self) -> bool:
        return any(m.uses_responses for m in (*self.learners.values(), *self.methods.values()))

    @property
    def thread_safe(self) -> bool:
        """Whether all the methods are the library's own array code."""
        methods = (*self.learners.values(), *self.methods.values())
        return all(method.batched and is_registered(method) for method in methods)

    def block_size(self, n: int) -> int:
        """Replications computed together. It follows from the settings alone, as must results."""
        x, y, v = (size - 1 for size in self.population._sizes)
        numbers = max(n * (x + v if self.uses_responses else 1), 4 * (max(x, y) + 1) ** 2)
        batched = all(m.batched for m in (*self.learners.values(), *self.methods.values()))
        return max(1, min(_BLOCK if batched else _BLOCK_IF_LOOPED, _NUMBERS_A_BLOCK // numbers))

    def population_at(self, drift: float) -> Population:
        population = self.population
        mean = population.x_ability[0] + drift
        return population.with_abilities(y=(mean, population.y_ability[1]))

    def stream(self, *key: int) -> np.random.Generator:
        """The random numbers of one part of the study, whatever else is run and in what order."""
        return np.random.default_rng(np.random.SeedSequence(self.rng, spawn_key=key))

    def settings(self) -> dict[str, Any]:
        """The design as plain numbers, text, lists and mappings."""
        settings = plain(vars(self))
        # JSON has no infinity.
        settings["powers"] = [power if np.isfinite(power) else "inf" for power in self.powers]
        del settings["population"]["notes"]
        return dict(settings)


def _paper_population() -> Population:
    return Population.from_data(datasets.kbneat(), linked=False, y_ability=(0.3, 1.5))


def _levels(name: str, values: Any, check: Callable[[Any], T]) -> tuple[T, ...]:
    several = isinstance(values, Iterable) and not isinstance(values, str)
    levels = tuple(map(check, values if several else [values]))
    if not levels or len(set(levels)) < len(levels):
        raise InputError(f"{name}={values!r} must list at least one value, and each only once.")
    return levels
