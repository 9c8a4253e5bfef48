"""The methods that can be asked for by name."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias, TypeVar

from equate_lib._util.text import suggest
from equate_lib._util.validators import require_choice
from equate_lib.data.conversion import Conversion
from equate_lib.data.neat import DESIGNS
from equate_lib.errors import InputError
from equate_lib.methods.base import Method

MethodLike: TypeAlias = str | Method | Callable[..., Any]
Methods: TypeAlias = MethodLike | Iterable[MethodLike] | Mapping[str, MethodLike]
F = TypeVar("F", bound=Callable[..., Any])

NO_ANCHOR = ("random_groups", "single_group")

LEARNERS = (
    "tucker_linear",
    "chained_linear",
    "frequency_estimation",
    "chained_equipercentile",
    "tucker_mean",
    "chained_mean",
    "tucker_circle_arc",
    "chained_circle_arc",
)
"""The eight learners of Jiang et al. (2023), in the paper's order."""

_METHODS: dict[str, Method] = {}


def register(
    name: str,
    *,
    designs: tuple[str, ...] = ("neat",),
    batched: bool = True,
    **traits: Any,
) -> Callable[[F], F]:
    """Enter a function in the registry. The keywords are those of `Method`."""

    def enter(function: F) -> F:
        _METHODS[name] = Method(name, function, designs=designs, batched=batched, **traits)
        return function

    return enter


def method_names(design: str | None = None) -> tuple[str, ...]:
    """The registered names, or those that apply to one design.

    Returns:
        The names that `equate` takes.

    Raises:
        InputError: If the design is not "neat", "random_groups" or "single_group".

    >>> "tucker_linear" in method_names("neat"), "tucker_linear" in method_names("random_groups")
    (True, False)
    """
    if design is not None:
        require_choice("design", design, DESIGNS)
    return tuple(n for n, m in _METHODS.items() if design is None or design in m.designs)


def get_method(method: MethodLike, **options: Any) -> Method:
    """A `Method` with these options, from its name, another `Method` or a plain function.

    Returns:
        A `Method`, which gives a `Conversion` when it is called on data.

    Raises:
        InputError: If the name is unknown, or the method lacks one of the options.

    >>> get_method("tucker_linear", weight=0.5)
    <Method tucker_linear(weight=0.5)>
    """
    if isinstance(method, Method):
        return method.with_options(**options)
    if isinstance(method, Conversion):
        raise InputError(
            f"This is a finished table, not a method. Give the name, {method.method!r}, or "
            "get_method(name, **options); an ensemble's result has its method in .ensemble."
        )
    if callable(method):
        return Method(getattr(method, "__name__", "custom"), method, options=options)
    if not isinstance(method, str) or method not in _METHODS:
        raise InputError(f"{method!r} is not a method. {suggest(method, _METHODS)}")
    return _METHODS[method].with_options(**options)


def labelled_methods(methods: Methods) -> dict[str, Method]:
    """Methods by label, from one method, a list of them, or a mapping that gives the labels."""
    if isinstance(methods, Mapping):
        labelled = [(str(label), get_method(method)) for label, method in methods.items()]
    else:
        several = isinstance(methods, Iterable) and not isinstance(methods, str)
        listed: Any = methods if several else [methods]
        labelled = [(method.label, method) for method in map(get_method, listed)]
    if not labelled:
        raise InputError("The list of methods is empty.")
    label, count = Counter(label for label, _ in labelled).most_common(1)[0]
    if count > 1:
        raise InputError(f"{label} is listed twice. To tell methods apart, pass {{label: method}}.")
    return dict(labelled)
