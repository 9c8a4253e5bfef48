"""Docstrings' examples assume the two imports that the API reference states."""

import pytest
from matplotlib import pyplot

import equate_lib as eq
from equate_lib import plots


@pytest.fixture(autouse=True)
def _docstring_imports(doctest_namespace):
    doctest_namespace.update(eq=eq, plots=plots)
    yield
    pyplot.close("all")
