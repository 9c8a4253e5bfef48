"""Joining files of item parameters to the scores that they describe."""

from collections.abc import Sequence
from dataclasses import replace

from equate_lib._util.text import listed
from equate_lib.data import ItemParameters, NeatData
from equate_lib.errors import InputError
from equate_lib.notes import Note
from equate_lib.reading.anchors import Items, anchor_of_both
from equate_lib.reading.headings import same
from equate_lib.reading.parameters import open_parameters
from equate_lib.reading.results import FileAccount
from equate_lib.settings.reading import FileOptions


def with_parameter_files(
    data: NeatData, given: tuple[FileOptions, FileOptions]
) -> tuple[NeatData, list[FileAccount]]:
    if any(options.parameters is None for options in given):
        raise InputError("Give both new_parameters= and old_parameters=, or neither.")
    sets, files, notes, named = [], [], [], []
    for options, items in zip(given, (data.x_items, data.y_items), strict=True):
        parameters, name, counted = options.parameters, f"{options.side}_parameters", False
        if not isinstance(parameters, ItemParameters):
            parameters, file, note = open_parameters(parameters, options.side, options.D)
            name = file.name
            files.append(file)
            notes.append(note)
        if items is not None:
            parameters, counted = _named_as(parameters, items.names, name)
        if counted:
            message = (
                f"{name} only numbers its items, so they were matched to the responses in order. "
                "Check that both list the items in the same order."
            )
            notes.append(Note("parameters_by_position", message, "warning"))
        sets.append(parameters)
        named.append(Items(name, parameters.names, options))
    known = data.has_responses or data.design != "neat"
    pairs = None if known else anchor_of_both(named[0], named[1], notes)
    data = data.with_parameters(sets[0], sets[1], anchor_items=pairs)
    return replace(data, notes=(*data.notes, *notes)), files


def _named_as(
    parameters: ItemParameters, names: Sequence[str], file: str
) -> tuple[ItemParameters, bool]:
    """The parameters under the responses' names, and whether they had no names of their own."""
    spelling = {same(name): name for name in names}
    unnamed = parameters.names == tuple(str(n + 1) for n in range(len(names)))
    if unnamed and not spelling.keys() & set(parameters.names):
        return replace(parameters, names=tuple(names)), True
    respelt = tuple(spelling.get(same(name), name) for name in parameters.names)
    if lacking := [name for name in names if name not in respelt]:
        spare = [name for name in respelt if name not in names]
        raise InputError(
            f"{file} has no parameters for {listed(lacking)}"
            + f", and the responses have no {listed(spare)}" * bool(spare)
            + ". Give each item the same name in both files: items are never matched by order."
        )
    return replace(parameters, names=respelt), False
