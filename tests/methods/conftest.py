import re
from pathlib import Path

import pytest

MANUAL = Path(__file__).parents[2] / "book" / "manual"


@pytest.fixture(scope="session")
def manual():
    return lambda page: (MANUAL / f"{page}.md").read_text(encoding="utf-8")


@pytest.fixture(scope="session")
def stated_gap(manual):
    """The largest gap from its reference that the manual claims for each method."""
    rows = re.findall(r"^\| `(\w+)` \|.*\| (\de-\d+) \([A-Z]\) \|$", manual("methods"), re.M)
    return {name: float(gap) for name, gap in rows}


@pytest.fixture(scope="session")
def weight_option():
    """The options for a reference file's `weight` column."""
    return lambda w: {} if w == "none" else {"weight": w if w == "proportional" else float(w)}
