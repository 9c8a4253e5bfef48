"""The bundled exams that a report can be tried on."""

from collections.abc import Mapping
from typing import Any

from equate_lib import datasets
from equate_lib._util.validators import require_choice
from equate_lib.errors import InputError, Setting

EXAMPLES = {
    "kbneat": (
        "Example: the KBneat data of Kolen and Brennan's Test Equating, Scaling, and Linking."
    ),
    "adm": "Example: the ADM data of González and Wiberg's Applying Test Equating Methods.",
    "medical_exam": "Example: a simulated exam, designed like that of Jiang et al. (2023).",
}

_SETTINGS: dict[str, dict[str, Any]] = {
    "kbneat": {"title": "KBneat", "anchor": "internal", "max_scores": [36, 36, 12], "cut": 22},
    "adm": {"title": "Admissions test", "anchor": "external", "cut": 40},
    "medical_exam": {"title": "Synthetic medical exam", "anchor": "internal", "cut": 24},
}


def example_settings(given: Mapping[str, Any]) -> dict[str, Any]:
    """An example's own settings, overridden by those `given`."""
    require_choice("example", name := given["example"], EXAMPLES)
    files = dict(zip(("new", "old"), datasets.paths(name), strict=True))
    if name == "kbneat":
        files |= {f"{s}_parameters": p.with_stem(f"{s}_parameters") for s, p in files.items()}
    if files.keys() & given.keys():
        raise InputError(
            "An example brings its own files. Give files or ", Setting("example"), ", not both."
        )
    own = _SETTINGS[name] | {"title": f"Equating report: {_SETTINGS[name]['title']}"}
    if "scale_cut" in given:
        del own["cut"]
    return own | dict(given) | files | ({"synthetic": True} if name == "medical_exam" else {})
