"""Figures of a simulation study."""

from collections.abc import Sequence

from matplotlib.axes import Axes

from equate_lib._util.validators import refusal, require_choice
from equate_lib.plots.style import axes, legend, method_colour, method_style
from equate_lib.studies.results import Study

_TITLES = {
    "bias": "BIAS",
    "abs_bias": "AbsBIAS",
    "rmsd": "RMSD",
    "equating_rmse": "RMSE from the true conversion",
}


def study_errors(
    study: Study,
    measure: str = "abs_bias",
    *,
    drift: float | None = None,
    methods: Sequence[str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """One measure against the sample size, in bands of two Monte Carlo standard errors.

    Returns the axes. Raises InputError for a measure, drift or method that the study lacks.

    Args:
        measure: "bias", "abs_bias", "rmsd" or "equating_rmse".
        drift: Which of the study's drifts to show; needed if it has several.
        methods: As in `Study.table`.

    >>> ax = study_errors(eq.run_study(drifts=[0.3], sizes=[100, 200], reps=5, rng=1))
    """
    require_choice("measure", measure, _TITLES)
    drifts = study.settings["drifts"]
    if drift is None and len(drifts) == 1:
        drift = drifts[0]
    if drift not in drifts:
        raise refusal("drift", drift, f"must be one of the study's drifts, {drifts}.")
    means, errors = (study.table(c, methods=methods).loc[drift] for c in (measure, f"{measure}_se"))
    ax = axes(ax)
    for name, mean in means.items():
        low, high = mean - 2 * errors[name], mean + 2 * errors[name]
        ax.fill_between(means.index, low, high, color=method_colour(name), alpha=0.12, linewidth=0)
        ax.plot(means.index, mean, **method_style(name, marker="o", markersize=3.5))
    ax.set(xlabel="Examinees a group", ylabel=f"{_TITLES[measure]} (points)")
    ax.set_title(f"Drift {drift:g}", fontsize="medium")
    legend(ax)
    return ax
