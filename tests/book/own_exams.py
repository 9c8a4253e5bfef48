"""Exams unlike KBneat, saved as a reader would save them, for the chapters that take one."""

import numpy as np

import equate_lib as eq


def _settings(files, anchor, **reading_options):
    new_file, old_file = map(str, files)
    return {
        "new_file": new_file,
        "old_file": old_file,
        "anchor": anchor,
        "reading_options": reading_options,
    }


def _saved(frames, folder):
    for name, frame in zip(("new.csv", "old.csv"), frames, strict=True):
        frame.to_csv(folder / name, index=False)
    return folder / "new.csv", folder / "old.csv"


def totals(folder):
    """Total and anchor scores alone, with the abler group on the new form."""
    return _settings(eq.datasets.paths("kbneat")[::-1], "internal", max_scores=[36, 36, 12])


def small_class(folder):
    return _settings(eq.datasets.paths("medical_exam"), "internal")


def unequal_forms(folder):
    """Forms of 16 and 12 items, and an external anchor of 8."""
    new, old = eq.datasets.adm_responses()
    frames = new.iloc[:500, np.r_[:8, 40:56]], old.iloc[:700, np.r_[:8, 40:52]]
    return _settings(_saved(frames, folder), "external", item_max=1)


def _pisa(folder, point):
    booklet, points = eq.datasets.pisa_responses()[1].dropna(), eq.datasets.pisa_items()["points"]
    booklet = booklet.astype(int) * point
    frames = booklet.iloc[::2, np.r_[:8, 8:20]], booklet.iloc[1::2, np.r_[:8, 20:32]]
    used = dict.fromkeys(name for frame in frames for name in frame)
    worth = ",".join(f"{name}={points[name] * point:g}" for name in used)
    return _settings(_saved(frames, folder), "internal", item_max=worth, step=point)


def partial_credit(folder):
    """Two halves of a PISA booklet, some of whose items are worth two points."""
    return _pisa(folder, 1)


def half_points(folder):
    return _pisa(folder, 0.5)


def with_parameters(folder):
    """Totals, and a file of item parameters for each form."""
    files = eq.datasets.paths("kbneat")
    tables = {
        f"{file.stem}_parameters": str(file.with_stem(f"{file.stem}_parameters")) for file in files
    }
    return _settings(files, "internal", max_scores=[36, 36, 12], **tables)


_RESPONSES = (small_class, unequal_forms, partial_credit, half_points)
# By what a chapter tells `load_exam` that it needs.
EXAMS = {
    "responses": _RESPONSES,
    "items": (*_RESPONSES, with_parameters),
    "scores": (*_RESPONSES, with_parameters, totals),
}
