"""Mean, linear and circle-arc methods: one estimator of moments crossed with one curve."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from equate_lib._util.arrays import Array
from equate_lib._util.validators import require_choice
from equate_lib.data import NeatData
from equate_lib.data.conversion import Conversion
from equate_lib.data.neat import DESIGNS
from equate_lib.methods import curves, synthetic
from equate_lib.methods.curves import Point
from equate_lib.methods.registry import NO_ANCHOR, register
from equate_lib.methods.synthetic import Weight
from equate_lib.smoothing.presmoothing import Smoothing


@register("identity", designs=DESIGNS)
def identity(data: NeatData) -> Array:
    """No equating: every score stands for itself."""
    return np.broadcast_to(data.x_scores, data.x_frequencies.shape)


def _register_family(family: str, gammas: Callable[[NeatData], tuple[Array, Array]]) -> None:
    """Enter the mean, linear and circle-arc methods that share one pair of gammas."""

    @register(f"{family}_mean")
    def mean(data: NeatData, *, weight: Weight = 1.0) -> Conversion:
        return curves.shift(data, synthetic.moments_from_gammas(data, gammas(data), weight))

    @register(f"{family}_linear")
    def linear(data: NeatData, *, weight: Weight = 1.0) -> Conversion:
        return curves.line(data, synthetic.moments_from_gammas(data, gammas(data), weight))

    @register(f"{family}_circle_arc")
    def circle_arc(
        data: NeatData,
        *,
        weight: Weight = 1.0,
        arc: str = "simplified",
        lower_point: Point | None = None,
    ) -> Conversion:
        moments = synthetic.moments_from_gammas(data, gammas(data), weight)
        return curves.circle_arc(data, moments, arc, lower_point)


_register_family("nominal", synthetic.nominal_gammas)
_register_family("tucker", synthetic.tucker_gammas)
_register_family("levine", synthetic.levine_gammas)


@register("levine_true_linear")
def levine_true_linear(data: NeatData) -> Conversion:
    """Levine's line between true scores, which needs no synthetic population."""
    gammas = synthetic.levine_gammas(data)
    moments = synthetic.moments_from_gammas(data, gammas, 1.0)
    # The true-score SDs are in the ratio of the gammas.
    return curves.line(data, replace(moments, x_variance=gammas[0] ** 2, y_variance=gammas[1] ** 2))


@register("braun_holland_mean")
def braun_holland_mean(
    data: NeatData, *, weight: Weight = 1.0, smoothing: Smoothing = "none"
) -> Conversion:
    return curves.shift(data, synthetic.braun_holland_moments(data, weight, smoothing))


@register("braun_holland_linear")
def braun_holland_linear(
    data: NeatData, *, weight: Weight = 1.0, smoothing: Smoothing = "none"
) -> Conversion:
    return curves.line(data, synthetic.braun_holland_moments(data, weight, smoothing))


@register("chained_mean")
def chained_mean(data: NeatData, *, slope: str = "one") -> Conversion:
    """Two shifts in a row. With slope="sd_ratio" an anchor point is worth SD(Y) / SD(V) points."""
    require_choice("slope", slope, ["one", "sd_ratio"])
    return curves.shift(data, synthetic.chained_moments(data, unit_slope=slope == "one"))


@register("chained_linear")
def chained_linear(data: NeatData) -> Conversion:
    return curves.line(data, synthetic.chained_moments(data))


@register("chained_circle_arc")
def chained_circle_arc(
    data: NeatData,
    *,
    middle: str = "linear",
    arc: str = "simplified",
    lower_point: Point | None = None,
) -> Conversion:
    """An arc through the chained "linear" or the chained "mean" equivalent of X's mean."""
    require_choice("middle", middle, ["linear", "mean"])
    moments = synthetic.chained_moments(data, unit_slope=middle == "mean")
    return curves.circle_arc(data, moments, arc, lower_point)


@register("mean", designs=NO_ANCHOR)
def mean(data: NeatData) -> Conversion:
    return curves.shift(data, synthetic.observed_moments(data))


@register("linear", designs=NO_ANCHOR)
def linear(data: NeatData) -> Conversion:
    return curves.line(data, synthetic.observed_moments(data))


@register("circle_arc", designs=NO_ANCHOR)
def circle_arc(
    data: NeatData, *, arc: str = "simplified", lower_point: Point | None = None
) -> Conversion:
    return curves.circle_arc(data, synthetic.observed_moments(data), arc, lower_point)
