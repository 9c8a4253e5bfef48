import ast
import builtins
import doctest
import inspect
import re

import pytest

import equate_lib as eq
from book._ext import api_reference
from book._ext.signposts import API_MARKER
from equate_lib import plots
from equate_lib._util.resources import bundled


@pytest.fixture(scope="module")
def page():
    return api_reference.api_reference()


def test_the_manual_page_asks_for_the_reference():
    assert API_MARKER in bundled("book", "manual", "api.md").read_text(encoding="utf-8")


def test_every_export_and_method_has_one_entry(page):
    modules = {"eq": eq, "eq.datasets": eq.datasets, "plots": plots}
    expected = [
        f"{prefix}.{name}"
        for prefix, module in modules.items()
        for name in module.__all__
        if not inspect.ismodule(getattr(module, name))
    ]
    headings = re.findall(r"^### `(.*)`$", page, re.MULTILINE)
    assert [name for name in (*expected, *eq.method_names()) if headings.count(name) != 1] == []


def test_results_that_are_not_exported_are_described_too(page):
    assert re.search(r"^### `(eq\.)?EnsembleConversion`$", page, re.MULTILINE)
    assert "`NeatData.from_scores(x_total, x_anchor, y_total, y_anchor, *, anchor," in page


def test_examples_need_only_the_imports_that_the_page_states(page):
    assert ">>> eq.link(" in page
    unknown = {}
    for block in re.findall(r"```pycon\n(.*?) *```", page, re.DOTALL):
        source = "".join(each.source for each in doctest.DocTestParser().get_examples(block))
        used, known = set(), {"eq", "plots", "np", "pd", *dir(builtins)}
        for node in ast.walk(ast.parse(source)):
            match node:
                case ast.Name(name, ast.Load()):
                    used.add(name)
                case ast.Name(name) | ast.arg(name) | ast.alias(name):
                    known.add(name)
        unknown |= dict.fromkeys(used - known, source)
    assert unknown == {}


def test_the_librarys_plumbing_is_not_promised(page):
    assert "NeatData.swapped(" in page
    assert "NeatData.shared(" not in page


def test_every_export_has_a_docstring():
    exports = api_reference.exports()
    assert [
        n for n, item in exports if callable(item) and not api_reference.own_docstring(item)
    ] == []


FUNCTIONS = {name: item for name, item in api_reference.exports() if inspect.isfunction(item)}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_an_exported_function_says_what_it_returns_and_raises_and_has_an_example(name):
    text = inspect.getdoc(FUNCTIONS[name])
    # Data sets and plots may have nothing to refuse.
    refuses = name.count(".") == 1 and name.startswith("eq.")
    refuses |= bool(re.search(r"raise |require_", inspect.getsource(FUNCTIONS[name])))
    assert [word for word in ["Returns", ">>>"] + ["Raises"] * refuses if word not in text] == []


@pytest.mark.parametrize("name", eq.method_names())
def test_a_methods_docstring_has_a_formula_and_a_source(name):
    text = inspect.getdoc(eq.get_method(name).function)
    assert " = " in text
    assert re.search(r"\b(19|20)\d\d\b|this project", text, re.IGNORECASE)


def test_documented_arguments_exist():
    functions = {}
    for name, item in api_reference.exports():
        members = api_reference.members(item) if inspect.isclass(item) else [("", item)]
        functions |= {f"{name} {member}": f for member, f in members if inspect.isfunction(f)}
    stale = []
    for name, function in functions.items():
        parameters = inspect.signature(function).parameters
        if any(p.kind is p.VAR_KEYWORD for p in parameters.values()):
            continue
        section = (inspect.getdoc(function) or "").partition("Args:\n")[2].partition("\n\n")[0]
        named = re.findall(r"^    (\w+):", section, re.MULTILINE)
        stale += [f"{name}: {argument}" for argument in named if argument not in parameters]
    assert stale == []


def test_a_docstring_becomes_markdown():
    docstring = inspect.cleandoc(
        """Multiply a * b_c, or `a * b_c`.

        Args:
            kind: "plain", or
                something else.
            n: A count.

        >>> 1 + 1
        2
        """
    )
    assert api_reference.markdown(docstring) == (
        "Multiply a \\* b\\_c, or `a * b_c`.\n\n"
        '- `kind`: `"plain"`, or something else.\n- `n`: A count.\n\n'
        "```pycon\n>>> 1 + 1\n2\n```"
    )
