"""Simulated NEAT populations, whose true conversion is known."""

from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import Any, Self, TypeAlias

import numpy as np

from equate_lib._util.arrays import Array, ReadOnlyMapping, Rng, generator
from equate_lib._util.validators import (
    require_choice,
    require_count,
    require_flag,
    require_number,
    require_share,
)
from equate_lib.data import FormItems, ItemParameters, NeatData
from equate_lib.data.conversion import Conversion
from equate_lib.data.distributions import equipercentile
from equate_lib.data.item_scores import off_step
from equate_lib.data.items import AnchorItems, pair_anchor
from equate_lib.data.neat import ANCHOR_TYPES
from equate_lib.data.scores import check_step, score_points
from equate_lib.errors import InputError, Setting
from equate_lib.irt.linking import link
from equate_lib.irt.scores import joint_distribution, total_given_ability
from equate_lib.irt.separate import form_parameters, require_spread
from equate_lib.notes import Note
from equate_lib.populations.pools import Examinees, Pool, simulate_responses

Ability: TypeAlias = tuple[float, float]
Sizes: TypeAlias = int | tuple[int, int]

# On smooth integrands an even grid this fine is exact to rounding error, even for 200 items.
_NODES = np.linspace(-8, 8, 401)
_NODE_WEIGHTS = np.exp(-(_NODES**2) / 2) / np.exp(-(_NODES**2) / 2).sum()
_SIMULATED = Note("synthetic", "These examinees are simulated.")


@dataclass(frozen=True, eq=False, repr=False)
class Population:
    """Two forms of items of any format and two groups with normal abilities, all on one scale.

    `Population.simple` builds one from a few numbers, and `Population.from_data` from an exam.

    Attributes:
        x: Every item that group X is given, an external anchor's included.
        y: Every item that group Y is given. Each group answers the anchor with its own form's
            parameters, so an anchor item that differs between the two has drifted.
        anchor: "internal" or "external".
        anchor_items: As in `NeatData.from_responses`; by default the names that both forms have.
        x_ability: Group X's mean and standard deviation.
        y_ability: Group Y's.
        step: The distance between neighbouring scores: 0.5 for half points, and so on.
        notes: What a calibration behind the parameters had to say.

    >>> population = Population.simple(length=20, anchor_length=6, gap=0.5)
    >>> population.sample(100, reps=3, rng=1).x_counts.shape
    (3, 21, 7)
    >>> population.true_conversion()([5, 10]).round(6).tolist()
    [5.0, 10.0]
    """

    x: ItemParameters
    y: ItemParameters
    _: KW_ONLY
    anchor: str
    anchor_items: AnchorItems = None
    x_ability: Ability = (0.0, 1.0)
    y_ability: Ability = (0.0, 1.0)
    step: float = 1.0
    notes: tuple[Note, ...] = ()

    def __post_init__(self) -> None:
        require_choice("anchor", self.anchor, ANCHOR_TYPES)
        for name in ("x", "y"):
            if not isinstance(getattr(self, name), ItemParameters):
                raise InputError(
                    f"{name} must be ItemParameters; build them with ItemParameters(a, b, c) or "
                    "ItemParameters.from_frame(frame, D=...)."
                )
        for name in ("x_ability", "y_ability"):
            object.__setattr__(self, name, _checked_ability(name, getattr(self, name)))
        if self.anchor_items is not None:
            pairs = zip(*pair_anchor(self.x.names, self.y.names, self.anchor_items), strict=True)
            object.__setattr__(self, "anchor_items", ReadOnlyMapping(dict(pairs)))
        if not all(form.scored.size for form in self._forms):
            raise InputError("With an external anchor, each form needs items of its own.")
        x, y = self._forms
        if not np.allclose(x.points[x.anchor], y.points[y.anchor]):
            raise InputError("Each anchor item must be worth the same on both forms.")
        step = check_step(self.step)
        if any(off_step(np.c_[form.scores, form.max], step).any() for form in (self.x, self.y)):
            raise InputError(
                f"Some item scores lie between steps of {step:g}. Give the distance between "
                "neighbouring scores, as in ",
                Setting("step", "0.5"),
                ".",
            )

    @classmethod
    def simple(
        cls,
        *,
        length: Sizes = 40,
        anchor_length: int = 12,
        anchor: str = "internal",
        gap: float = 0.0,
        sd_ratio: float = 1.0,
        difficulty: float = 0.0,
        discrimination: float = 1.0,
        guessing: float = 0.2,
    ) -> Self:
        """A population whose items are alike but for difficulties spread from -1.5 to 1.5.

        Args:
            length: The maximum score of both forms, or of X and of Y.
            anchor_length: The number of anchor items; an internal anchor counts toward `length`.
            gap: Group Y's mean ability. Group X is standard normal.
            sd_ratio: Group Y's standard deviation.
            difficulty: What is added to the b of form X's own items. Positive makes X harder.
            discrimination: Every item's a.
            guessing: Every item's c.
        """
        require_choice("anchor", anchor, ANCHOR_TYPES)
        common = require_count("anchor_length", anchor_length)
        own = [n - common * (anchor == "internal") for n in _pair("length", length)]
        if min(own) < 1:
            raise InputError(
                f"An internal anchor of {common} items leaves no others in length={length!r}. "
                "Shorten it, or make it external."
            )
        shift = require_number("difficulty", difficulty)
        a = require_number("discrimination", discrimination, above=0)
        c = require_number("guessing", guessing)

        def form(prefix: str, size: int, shift: float) -> ItemParameters:
            spread = [3 * (np.arange(n) + 0.5) / n - 1.5 for n in (common, size)]
            b = np.concatenate([spread[0], spread[1] + shift])
            names = [f"{p}{j + 1:02}" for p, n in (("v", common), (prefix, size)) for j in range(n)]
            return ItemParameters(np.full_like(b, a), b, np.full_like(b, c), tuple(names))

        ability = require_number("gap", gap), require_number("sd_ratio", sd_ratio, above=0)
        return cls(form("x", own[0], shift), form("y", own[1], 0), anchor=anchor, y_ability=ability)

    @classmethod
    def from_data(
        cls, data: NeatData, *, linked: bool = True, y_ability: Ability | None = None
    ) -> Self:
        """The population of an exam's item parameters, calibrated form by form if not given.

        Args:
            linked: Put form Y's parameters on form X's scale, by Stocking and Lord's method. The
                paper's reading is False: each form keeps the scale of its own group.
            y_ability: Group Y's mean and SD; group X is standard normal. By default they are what
                the link implies, or standard normal without a link.
        """
        if not isinstance(data, NeatData) or data.batch_shape:
            raise InputError("A population is fitted to one NeatData with responses or parameters.")
        linked = require_flag("linked", linked)
        x, y, notes = form_parameters(data)
        x, y = _standardised(x), _standardised(y)
        assert data.x_items is not None
        assert data.y_items is not None
        pairs = dict(zip(data.x_items.anchor_names, data.y_items.anchor_names, strict=True))
        implied = (0.0, 1.0)
        if linked:
            line = link(y, x, anchor_items={on_y: on_x for on_x, on_y in pairs.items()})
            y, implied = line.apply(y), (line.intercept, line.slope)
        ability = implied if y_ability is None else y_ability
        return cls(
            x,
            y,
            anchor=data.anchor,
            anchor_items=pairs,
            y_ability=ability,
            step=data.step,
            notes=notes,
        )

    def with_abilities(self, *, x: Ability | None = None, y: Ability | None = None) -> Self:
        """The same forms, given to groups with another mean and SD."""
        return replace(
            self,
            x_ability=self.x_ability if x is None else x,
            y_ability=self.y_ability if y is None else y,
        )

    def distribution(self, form: str, *, group: str) -> Array:
        """The exact probability of each score on "X", "Y" or "V" in group "X" or "Y"."""
        require_choice("form", form, "XYV")
        require_choice("group", group, "XY")
        items = self._forms["XY".index(group if form == "V" else form)]
        positions = items.anchor if form == "V" else items.scored
        assert items.parameters is not None
        theta = self._nodes("XY".index(group))
        return _NODE_WEIGHTS @ total_given_ability(
            items.parameters.take(positions), theta, self.step
        )

    def true_conversion(self, *, weight: float = 1.0) -> Conversion:
        """The exact equipercentile function in a mixture with this share of group X."""
        weight = require_share("weight", weight)
        shares = [(g, share) for g, share in (("X", weight), ("Y", 1 - weight)) if share]
        x, y = (
            np.sum([share * self.distribution(form, group=g) for g, share in shares], axis=0)
            for form in "XY"
        )
        return Conversion(
            score_points(x.size, self.step),
            equipercentile(x, y) * self.step,
            y_max=self.max_scores[1],
            method="truth",
            settings={"weight": weight},
        )

    def expected(self, n: Sizes = 1_000_000) -> NeatData:
        """The expected count tables. Equating them shows a method's bias without sampling error."""
        x, y = (size * table for size, table in zip(_pair("n", n), self._tables, strict=True))
        return NeatData(x, y, anchor=self.anchor, step=self.step, notes=(_SIMULATED,))

    def sample(
        self, n: Sizes, *, reps: int | None = None, responses: bool = False, rng: Rng = None
    ) -> NeatData:
        """Draw `n` examinees a group, or (n_X, n_Y).

        Args:
            reps: Draw a batch of this many replications, on a leading axis.
            responses: Include item responses. Without them the cost does not depend on `n`.
        """
        batch = () if reps is None else (require_count("reps", reps),)
        groups = list(enumerate(zip(_pair("n", n), generator(rng).spawn(2), strict=True)))
        if responses:
            x, y = (self._answered(g, (*batch, size), stream) for g, (size, stream) in groups)
            data = NeatData.from_items(x, y, anchor=self.anchor, step=self.step)
            return replace(data, notes=(_SIMULATED,))
        x_counts, y_counts = (
            _draw_tables(self._tables[g], size, batch, stream) for g, (size, stream) in groups
        )
        return NeatData(x_counts, y_counts, anchor=self.anchor, step=self.step, notes=(_SIMULATED,))

    def pool(self, n: Sizes = 10_000, *, rng: Rng = None) -> Pool:
        """Draw `n` examinees a group, each of whom also takes the other group's form."""
        groups = zip((0, 1), _pair("n", n), generator(rng).spawn(2), strict=True)
        (x, x_items), (y, y_items) = (draw_group(self, *group) for group in groups)
        data = NeatData.from_items(x_items, y_items, anchor=self.anchor, step=self.step)
        return Pool(x, y, replace(data, notes=(_SIMULATED,)))

    @property
    def max_scores(self) -> tuple[float, float, float]:
        """The most possible on X, Y and the anchor."""
        x, y = self._forms
        tops = x.points[x.scored].sum(), y.points[y.scored].sum(), x.points[x.anchor].sum()
        x_max, y_max, v_max = (
            round(top) if self.step == 1 else round(float(top), 9) for top in tops
        )
        return x_max, y_max, v_max

    @property
    def _sizes(self) -> tuple[int, ...]:
        """The number of possible scores on X, Y and the anchor."""
        return tuple(round(top / self.step) + 1 for top in self.max_scores)

    @property
    def _abilities(self) -> tuple[Ability, Ability]:
        return self.x_ability, self.y_ability

    @cached_property
    def _forms(self) -> tuple[FormItems, ...]:
        anchors = pair_anchor(self.x.names, self.y.names, self.anchor_items)
        return tuple(
            FormItems.laid_out(items.names, names, self.anchor, parameters=items, points=items.max)
            for items, names in zip((self.x, self.y), anchors, strict=True)
        )

    def _nodes(self, group: int) -> Array:
        mean, sd = self._abilities[group]
        return mean + sd * _NODES

    @cached_property
    def _tables(self) -> tuple[Array, ...]:
        """Each group's exact probabilities by total and anchor score."""
        tables = []
        for g, (items, form) in enumerate(zip((self.x, self.y), self._forms, strict=True)):
            chances, scores = items.category_probabilities(self._nodes(g)), items.scores / self.step
            table = joint_distribution(chances, _NODE_WEIGHTS, form.scored, form.anchor, scores)
            unreached = np.take(self._sizes, [g, 2]) - table.shape
            tables.append(np.pad(table, [(0, scores) for scores in unreached]))
        return tuple(tables)

    def _answered(self, group: int, shape: tuple[int, ...], rng: np.random.Generator) -> FormItems:
        abilities, answers = rng.spawn(2)
        theta = abilities.normal(*self._abilities[group], shape)
        responses = simulate_responses((self.x, self.y)[group], theta, answers)
        return replace(self._forms[group], responses=responses, parameters=None)

    def describe_for_storage(self) -> dict[str, Any]:
        fields = {name: getattr(self, name) for name in self.__dataclass_fields__}
        return {name: value for name, value in fields.items() if name != "step" or value != 1}

    def __repr__(self) -> str:
        x, y, v = self.max_scores
        groups = [f"mean {mean:z.2f}, SD {sd:.2f}" for mean, sd in self._abilities]
        head = (
            f"Population: X out of {x:g}, Y out of {y:g}, {self.anchor} anchor of {v:g}\n"
            f"Ability in group X: {groups[0]}; in group Y: {groups[1]}"
        )
        return "\n".join([head, *map(str, self.notes)])


def draw_group(
    population: Population, group: int, n: int, rng: np.random.Generator
) -> tuple[Examinees, FormItems]:
    """Half a pool: group X (0) or group Y (1), and its form with the responses."""
    own, other = population._forms[group], population._forms[1 - group]
    return Examinees.sitting(rng.normal(*population._abilities[group], n), own, other, rng)


def _standardised(items: ItemParameters) -> ItemParameters:
    """The items on the scale where their own group is N(0, 1)."""
    if items.group is None:
        return items
    mean, sd = items.group
    require_spread(sd)
    return replace(items.rescaled(1 / sd, -mean / sd), group=None)


def _draw_tables(
    probabilities: Array, n: int, batch: tuple[int, ...], rng: np.random.Generator
) -> Array:
    """Count tables (*batch, *probabilities.shape) of `n` examinees each."""
    cells = np.flatnonzero(probabilities)
    chances = probabilities.ravel()[cells]
    counts = np.zeros((*batch, probabilities.size))
    counts[..., cells] = rng.multinomial(n, chances / chances.sum(), size=batch)
    return counts.reshape(*batch, *probabilities.shape)


def _pair(name: str, value: Any) -> tuple[int, int]:
    value = value.tolist() if isinstance(value, np.ndarray) else value
    x, y = value if isinstance(value, tuple | list) and len(value) == 2 else (value, value)
    return require_count(name, x), require_count(name, y)


def _checked_ability(name: str, value: Any) -> Ability:
    if not isinstance(value, tuple | list | np.ndarray) or len(value) != 2:
        raise InputError(f"{name}={value!r} must be a mean and a standard deviation, as in (0, 1).")
    mean, sd = value
    return require_number(f"{name}'s mean", mean), require_number(f"{name}'s SD", sd, above=0)
