"""Students' copies: no solutions, no hidden checks, and a seed of their own."""

import re
import secrets
from collections import Counter
from copy import deepcopy
from pathlib import Path

import nbformat
from nbgrader import preprocessors as steps
from nbgrader.utils import is_grade
from papermill.parameterize import parameterize_notebook

from coursework.assignment import label_of
from coursework.folder import Course, chosen, write_notebook
from equate_lib._util.version import __version__
from equate_lib.errors import InputError

# The steps of `nbgrader generate_assignment`, less one that starts a kernel.
_BLANK = (steps.LockCells, steps.ClearSolutions, steps.ClearOutput, steps.CheckCellMetadata)
_RECORD = (*_BLANK, steps.ComputeChecksums, steps.SaveCells)
_RELEASE = (*_BLANK, steps.ClearHiddenTests, steps.ClearMarkScheme, steps.ComputeChecksums)

WHEEL = f"equate_lib-{__version__}-py3-none-any.whl"
INSTALL = f"""\
**To install.** You need Python 3.11 or later and the library, which your instructor gives you as \
a file. In a terminal, in the folder that holds that file:

```bash
python -m venv equating
source equating/bin/activate    # on Windows: equating\\Scripts\\activate
pip install jupyterlab {WHEEL}
jupyter lab
```

If `import equate_lib` fails, Jupyter was started outside that environment: repeat the second and \
fourth lines.

**To hand in.** Send back this notebook, as an `.ipynb` file. You may add cells, but do not copy \
your work into a new notebook. Marking has NumPy, SciPy, pandas and Matplotlib, and none of your \
other files."""


def hand_out(
    roster: Path,
    folder: Path,
    names: list[str] | None,
    seed: int | None,
    sources: Path | None,
    replace: bool,
    bundled: Path,
) -> None:
    """Write handouts/<student>/<assignment>.ipynb, without solutions or hidden checks."""
    course = _enrolled(folder, read_roster(roster), seed)
    paths = {path.stem: path for path in (sources or bundled).glob("[!.]*.ipynb")}
    if not paths:
        raise InputError(f"{sources} holds no assignments.")
    # A new release of the book must not alter a course under way, unless that is asked for.
    due = [
        name
        for name in chosen(names, {*paths, *([] if sources else course.released)})
        if name in paths and (sources or replace or name not in course.released)
    ]
    blanks = {name: _blank(course, paths[name]) for name in due}
    altered = [
        name
        for name in due
        if name in course.released
        and _seen(blanks[name]) != _seen(nbformat.read(course.notebook("release", name), 4))
    ]
    if altered and not replace:
        raise InputError(
            f"Your edits change what students see in {', '.join(altered)}, already handed out. "
            "Nothing was done. Add --replace, and send the new handouts."
        )
    course.save()
    for name in due:
        _release(course, paths[name], blanks[name], superseding=name in altered)
    for name in course.released:
        blank = nbformat.read(course.notebook("release", name), 4)
        blank.cells.insert(1, nbformat.v4.new_markdown_cell(INSTALL, id="how-to-install"))
        for student in course.students:
            handout = with_seed(blank, course.seed_for(student, name))
            write_notebook(folder / "handouts" / student / f"{name}.ipynb", handout)
    print(f"Handouts for {len(course.students)} students are in {folder / 'handouts'}.")
    if not (folder / WHEEL).exists():
        print(
            f"Students also need the library, {WHEEL}. To make it, at the top of the clone:\n"
            f'  python -m pip wheel --no-deps --wheel-dir "{folder}" .'
        )


def read_roster(path: Path) -> list[str]:
    """Student identifiers, one a line. They become folder names."""
    try:
        lines = path.read_text("utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise InputError(f"{path.name} is not UTF-8 text. Save it as that.") from None
    students = [line.strip() for line in lines if line.strip()]
    for student in students:
        if not re.fullmatch(r"\w[\w.+'@-]*", student):
            raise InputError(
                f"{path.name} cannot use {student!r}. Give one identifier a line: an e-mail "
                "address, or letters, digits, dots and hyphens."
            )
    if not students:
        raise InputError(f"{path.name} lists no students.")
    return students


def with_seed(notebook: nbformat.NotebookNode, seed: int) -> nbformat.NotebookNode:
    notebook = deepcopy(notebook)
    notebook.metadata.papermill = {}
    for cell in notebook.cells:
        cell.metadata.setdefault("tags", [])
    return parameterize_notebook(notebook, {"seed": seed}, kernel_name="python3", language="python")


def _enrolled(folder: Path, students: list[str], seed: int | None) -> Course:
    if (folder / "course.json").exists():
        earlier = Course.open(folder)
        if seed not in (None, earlier.seed):
            raise InputError(f"{folder} was handed out under another seed; use a new folder.")
        seed = earlier.seed
        students = [*earlier.students, *(new for new in students if new not in earlier.students)]
    for student, count in Counter(name.casefold() for name in students).items():
        if count > 1:
            raise InputError(f"{student!r} is listed twice, or in two spellings of its capitals.")
    return Course(folder, secrets.randbelow(2**32) if seed is None else seed, students)


def _blank(course: Course, path: Path) -> nbformat.NotebookNode:
    blank = _processed(course, path, _RELEASE)
    if not any(map(is_grade, blank.cells)):
        raise InputError(f"{path} is not an assignment: none of its cells carries points.")
    if any(re.search(r"###.*AUTOTEST", cell.source) for cell in blank.cells):
        raise InputError(f"{path} uses AUTOTEST, which marking cannot. Write the checks out.")
    return blank


def _release(course: Course, path: Path, blank: nbformat.NotebookNode, superseding: bool) -> None:
    name, source = path.stem, nbformat.read(path, 4)
    kept, release = course.notebook("source", name), course.notebook("release", name)
    if release.exists() and _seen(nbformat.read(kept, 4)) == _seen(source) and not superseding:
        return
    news = "changed; mark it again" if release.exists() else f"handed out from {path.parent}"
    with course.gradebook() as gradebook:
        gradebook.update_or_create_assignment(name)
    _processed(course, path, _RECORD)
    if superseding:  # Kept so that marking can tell work on the earlier version.
        number = len(list(course.folder.glob("replaced/*"))) + 1
        write_notebook(course.notebook("replaced", name, str(number)), nbformat.read(release, 4))
        news = "changed; send the new handouts"
    write_notebook(kept, source)
    write_notebook(release, blank)
    print(f"{name}: {news}.")


def _processed(course: Course, path: Path, stages: tuple[type, ...]) -> nbformat.NotebookNode:
    place = {"notebook": path.stem, "assignment": path.stem, "db_url": course.database}
    try:
        notebook, config = nbformat.read(path, 4), course.config
        for stage in stages:
            notebook, _ = stage(config=config).preprocess(notebook, {"nbgrader": place})
    except (ValueError, RuntimeError, nbformat.ValidationError) as error:
        raise InputError(f"{path} cannot be handed out: {error}") from None
    return notebook


def _seen(notebook: nbformat.NotebookNode) -> list[tuple]:
    """A notebook's content, without what merely opening and saving it changes."""
    return [
        (cell.source, label_of(cell), cell.metadata.get("nbgrader", {}).get("points"))
        for cell in notebook.cells
    ]
