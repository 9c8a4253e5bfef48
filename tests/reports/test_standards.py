"""A report cannot be talked into a wrong standard. The cases are in tests/inputs/decisions."""

import re
import shutil

import pandas as pd
import pytest

from equate_lib import InputError
from equate_lib.cli import main
from equate_lib.reports import Report

pytestmark = pytest.mark.usefixtures("no_kernel")

QUICK = {"anchor": "internal", "method": "chained_linear", "compare": "", "reps": 20}


@pytest.fixture
def case(inputs, tmp_path):
    def settings(name):
        folder = shutil.copytree(inputs / "decisions" / name, tmp_path / name)
        files = {form: folder / f"{form}.csv" for form in ("new", "old")}
        return QUICK | files | {"max_scores": "40,40,12"}

    return settings


@pytest.fixture
def heir(case):
    """An exam with the next_year.json, of format version 1, that was made for its old form."""
    settings = case("next_year_other")
    return settings | {"scale_table": settings["old"].with_name("right.json")}


def command(settings, out):
    flags = [f"--{k.replace('_', '-')}={v}" for k, v in settings.items() if k not in ("new", "old")]
    return ["report", str(settings["new"]), str(settings["old"]), *flags, f"--out={out}"]


def passing(report):
    rows = report.to_frame().query("status == 'pass'")
    return rows.score.min(), rows.examinees.sum()


def warnings(report):
    return {note.code: note.message for note in report.notes if note.level == "warning"}


def test_the_old_forms_own_file_gives_its_standard(heir):
    report = Report(**heir | {"method": "3e_plus"})
    assert passing(report) == (22, 127)
    assert "scale_table_of_other_results" not in {note.code for note in report.notes}


def test_another_exams_file_is_refused_unless_the_form_is_said_to_be_the_same(heir):
    other = heir | {"scale_table": heir["old"].with_name("other.json")}
    with pytest.raises(InputError, match="seems to be another form's"):
        Report(**other)
    assert "scale_table_of_other_results" in warnings(Report(**other, same_form=True))


def test_this_years_own_file_is_refused(exam, tmp_path):
    Report(**exam).write(tmp_path)
    with pytest.raises(InputError, match="seems to be another form's"):
        Report(**exam, scale_table=tmp_path / "next_year.json")


def test_late_and_rescored_candidates_do_not_make_it_another_form(heir):
    old = pd.read_csv(heir["old"])
    old.loc[:2, "total"] += 1
    late = old.iloc[10:15].assign(id=[f"OC090{n}" for n in range(5)])
    pd.concat([old, late]).to_csv(heir["old"], index=False)
    (note,) = (n for n in Report(**heir).notes if n.code == "scale_table_of_other_results")
    assert note.level == "info"


def test_copied_settings_are_refused_and_both_remedies_work(heir, tmp_path, capsys):
    words = command(heir | {"cut": 24}, tmp_path / "out")
    assert main(words) == 1
    assert re.search("leave out --cut; .* add --reset-standard$", capsys.readouterr().err)
    assert main([*words, "--reset-standard"]) == 0
    assert "The standard was reset" in capsys.readouterr().err
    table = pd.read_csv(tmp_path / "out" / "conversion.csv")
    assert (table.status == "pass").equals(table.equated >= 24)


def test_the_advice_to_drop_the_cuts_works(heir, tmp_path, capsys):
    words = command(heir | {"increment": 2}, out := tmp_path / "out")
    assert main(words) == 1
    assert "--scale-cut '[]'" in capsys.readouterr().err
    assert main([*words, "--scale-cut", "[]"]) == 0
    assert main(["report", "--settings", str(out / "rerun.yml"), "--out", str(out)]) == 0
    assert "status" not in pd.read_csv(out / "conversion.csv")


def test_resetting_one_cut_keeps_the_other(exam, tmp_path):
    Report(**exam | {"new": exam["old"], "old": exam["new"]}, cut="pass=9,merit=14").write(tmp_path)
    saved = exam | {"scale_table": tmp_path / "next_year.json"}
    kept, reset = Report(**saved), Report(**saved, cut=8, reset_standard=True)
    assert passing(reset)[0] < passing(kept)[0]
    assert (reset.to_frame().status == "merit").equals(kept.to_frame().status == "merit")
    assert "(for merit, the reporting scale)" in reset.section("findings")._repr_html_()


def test_a_table_of_whole_numbers_must_be_declared(exam, inputs, tmp_path):
    table = pd.read_csv(inputs / "same_exam" / "old_raw_to_scale.csv").round()
    table.to_csv(path := tmp_path / "scale.csv", index=False)
    with pytest.raises(InputError, match="whole_numbers=exact"):
        Report(**exam, scale_table=path)
    for word in ("exact", "rounded"):
        report = Report(**exam, scale_table=path, whole_numbers=word)
        assert ("old_table_rounded" in warnings(report)) == (word == "rounded")


def test_a_rerun_says_which_file_changed(heir, tmp_path, capsys):
    Report(**heir).write(out := tmp_path / "out")
    first = (out / "report.html").read_bytes()
    rerun = ["report", "--settings", str(out / "rerun.yml"), "--out", str(out)]
    assert main(rerun) == 0
    assert (out / "report.html").read_bytes() == first
    with heir["new"].open("a") as file:
        file.write("NC0900,20,6\n")
    assert main(rerun) == 0
    assert "new.csv changed since" in capsys.readouterr().err
    assert "[inputs_changed]" in (out / "report.html").read_text("utf-8")


def test_subgroups_are_codes_unless_labels_are_asked_for(case, tmp_path, contents):
    settings = case("names_as_groups") | {"group_column": "Lecturer", "cut": 24}
    both = pd.concat(pd.read_csv(settings[form]) for form in ("new", "old"))
    Report(**settings).write(tmp_path / "coded")
    Report(**settings, group_labels=True).write(tmp_path / "named")
    files = contents(tmp_path / "coded")
    names = "|".join(both.Lecturer.unique()).encode()
    assert [name for name in files if re.search(names, files[name])] == ["subgroup_labels.csv"]
    legend = pd.read_csv(tmp_path / "coded" / "subgroup_labels.csv", index_col="group").label
    coded, named = (pd.read_csv(tmp_path / n / "tables/subgroups.csv") for n in ("coded", "named"))
    sizes = dict(zip(coded.group.map(legend), coded.n_x + coded.n_y, strict=True))
    assert sizes == both.Lecturer.value_counts().to_dict()
    assert set(named.group) == set(sizes)
