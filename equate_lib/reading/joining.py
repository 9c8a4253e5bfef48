"""Joining files of item parameters to the scores that they describe."""

from dataclasses import replace

import numpy as np
import pandas as pd

from equate_lib._util.arrays import correlation
from equate_lib._util.text import listed
from equate_lib.data import FormItems, ItemParameters, NeatData
from equate_lib.errors import InputError, Setting
from equate_lib.irt.scores import quadrature
from equate_lib.notes import Note
from equate_lib.reading.anchors import shared_names
from equate_lib.reading.cells import same
from equate_lib.reading.form import Form, pick
from equate_lib.reading.parameters import open_parameters
from equate_lib.reading.results import FileAccount

# Observed and expected shares of credit correlate above this from about 100 examinees on.
_PROVES_THE_ORDER = 0.9


def with_parameter_files(data: NeatData, forms: list[Form]) -> tuple[NeatData, list[FileAccount]]:
    if any(form.options.parameters is None for form in forms):
        both = Setting("new_parameters"), " and ", Setting("old_parameters")
        raise InputError("Give both ", *both, ", or neither.")
    sets, files, notes = [], [], []
    for form, items in zip(forms, (data.x_items, data.y_items), strict=True):
        options = form.options
        parameters, name = options.parameters, f"{options.side}_parameters"
        if not isinstance(parameters, ItemParameters):
            parameters, file, note = open_parameters(parameters, options.side, options.D)
            name = file.name
            files.append(file)
            notes.append(note)
        uncounted = {same(entry.item) for entry in form.having("pretest", "withdrawn")}
        counted = [j for j, item in enumerate(parameters.names) if same(item) not in uncounted]
        parameters = parameters.take(counted)
        credited = [entry.item for entry in form.first_version("credited")]
        if items is not None:
            parameters = _named_as(parameters, items, credited, name, notes)
        sets.append(_certain(parameters, credited) if credited else parameters)
    known = data.has_responses or data.design != "neat"
    pairs = None if known else _anchor(forms, [parameters.names for parameters in sets])
    data = data.with_parameters(sets[0], sets[1], anchor_items=pairs)
    return replace(data, notes=(*data.notes, *notes)), files


def _anchor(forms: list[Form], names: list[tuple[str, ...]]) -> dict[str, str]:
    """The anchor's names on both forms, where only the parameters have any."""
    wanted = [form.options.anchor_items for form in forms]
    if not any(wanted):
        return shared_names(*names)
    given = forms[wanted[0] is None].options.as_given("anchor_items")
    x, y = (
        [
            own[j]
            for j in pick([[name] for name in own], part or wanted[0] or wanted[1] or (), given)
        ]
        for own, part in zip(names, wanted, strict=True)
    )
    if len(x) != len(y):
        raise InputError(given, f" gives {len(x)} items on the new form and {len(y)} on the old.")
    return dict(zip(x, x if wanted[0] == wanted[1] and {*x} == {*y} else y, strict=True))


def _named_as(
    parameters: ItemParameters, items: FormItems, credited: list[str], file: str, notes: list[Note]
) -> ItemParameters:
    """The parameters under the responses' names."""
    names, spelling = items.names, {same(name): name for name in items.names}
    unnamed = parameters.names == tuple(str(n + 1) for n in range(len(names)))
    if unnamed and not spelling.keys() & set(parameters.names):
        if not _in_the_same_order(parameters, items):
            raise InputError(
                f"{file} does not name its items, and their difficulties do not show that they are "
                f"in the order of the responses. Add a column named item, with {listed(names)}."
            )
        message = f"{file} names no items. They were matched in order, as their difficulties show."
        notes.append(Note("parameters_by_position", message))
        return replace(parameters, names=names)
    respelt = tuple(spelling.get(same(name), name) for name in parameters.names)
    if lacking := [name for name in names if name not in (*respelt, *credited)]:
        spare = [name for name in respelt if name not in names]
        raise InputError(
            f"{file} has no parameters for {listed(lacking)}"
            + f", and the responses have no {listed(spare)}" * bool(spare)
            + ". Give each item the same name in both files."
        )
    return replace(parameters, names=respelt)


def _certain(parameters: ItemParameters, credited: list[str]) -> ItemParameters:
    """With a curve that gives everyone these items' marks, whatever the file says of them."""
    others = parameters.to_frame().drop(credited, errors="ignore")
    frame = pd.concat([others, pd.DataFrame({"a": 1.0, "b": -12.0, "c": 0.0}, index=credited)])
    frame = frame.drop(columns=["group_mean", "group_sd"], errors="ignore")
    return replace(ItemParameters.from_frame(frame, D=1.7), group=parameters.group)


def _in_the_same_order(parameters: ItemParameters, items: FormItems) -> bool:
    theta, weights = quadrature()
    expected = weights @ parameters.expected_scores(theta) / parameters.max
    observed = np.asarray(items.responses).mean(axis=0) / items.points
    return correlation(expected, observed) > _PROVES_THE_ORDER
