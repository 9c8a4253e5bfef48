import re
import tomllib

import pytest

from equate_lib._util.resources import bundled


@pytest.mark.parametrize(
    ("page", "printed"),
    [("index.md", "24.7"), ("manual/datasets.md", "internal anchor of 15")],
)
def test_the_python_on_the_page_runs(page, printed, capsys):
    text = bundled("book", page).read_text(encoding="utf-8")
    exec("\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)), {})
    assert printed in capsys.readouterr().out


def test_the_install_page_lists_every_extra():
    project = tomllib.loads(bundled("pyproject.toml").read_text(encoding="utf-8"))["project"]
    text = bundled("book", "manual", "install.md").read_text(encoding="utf-8")
    listed = re.findall(r"^\| `(\w+)` \|", text, re.MULTILINE)
    assert sorted(listed) == sorted(project["optional-dependencies"])
