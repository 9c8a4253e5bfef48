"""Which methods' assumptions these data contradict by enough to matter."""

import re
from collections.abc import Iterator

import numpy as np

from equate_lib.data import NeatData
from equate_lib.methods.synthetic import levine_gammas, tucker_gammas
from equate_lib.notes import Note

GAP, SPREAD = "group gap", "unequal spread"


def expected_bias(data: NeatData, method: str) -> str:
    """Why a method, by name, should be off by over half a score step: GAP, SPREAD or ""."""
    if data.design == "neat" and _uncorrected_gap(data, method) > data.step / 2:
        return GAP
    return SPREAD if _ignored_spread(data, method) > data.step / 2 else ""


def explained(data: NeatData, bias: str) -> str:
    """What such methods do, as a clause that follows them."""
    if bias == SPREAD:
        return "ignore that the forms' scores differ in spread"
    x, y = data.moments
    group, cut = ("stronger", "high") if x.anchor_mean > y.anchor_mean else ("weaker", "low")
    return f"correct only partly for the new group being {group}, which tends to set cuts too {cut}"


def bias_notes(data: NeatData, method: str) -> Iterator[Note]:
    if bias := expected_bias(data, method):
        message = (
            f"Expect bias from the chosen method, as such methods {explained(data, bias)}. See "
            "what the methods that suit these data give, and agree on one of them for future exams."
        )
        yield Note("method_biased", message, "warning")


def _uncorrected_gap(data: NeatData, method: str) -> float:
    """The old-form points by which a method understates how far apart the groups are.

    Every method takes a point of the anchor gap for gamma points of total score. If the groups
    differ in ability, Levine's gamma is the right one, since it allows for the anchor's error.
    """
    x, y = data.moments
    gap = abs(x.anchor_mean - y.anchor_mean)
    if gap**2 < 4 * (x.anchor_variance / x.n + y.anchor_variance / y.n):
        return 0.0
    gammas = {
        "^chained_mean$": 1.0,
        "^(tucker|braun_holland|frequency_estimation|kernel_pse)": tucker_gammas(data)[1],
        # 3E averages Tucker and chained methods, so it is at best as good as the chained ones.
        "^(chained|kernel_ce|3e$)": np.sqrt(y.variance / y.anchor_variance),
    }
    right = levine_gammas(data)[1]
    return float(gap * (right - next((g for p, g in gammas.items() if re.match(p, method)), right)))


def _ignored_spread(data: NeatData, method: str) -> float:
    """The typical miss of a method with a fixed slope, if the data's slope is surely another."""
    x, y = data.moments
    slope = np.sqrt(y.variance / x.variance)
    if data.design == "neat":
        slope *= np.sqrt(x.anchor_variance / y.anchor_variance)
    fixed = {"mean": 1.0, "circle_arc": data.max_scores[1] / data.max_scores[0]}
    assumed = next((value for end, value in fixed.items() if method.endswith(end)), slope)
    beyond_chance = np.log(slope / assumed) ** 2 > 2 / x.n + 2 / y.n
    return float(abs(slope - assumed) * np.sqrt(x.variance) * beyond_chance)
