"""Files of item parameters: every format, as programs and then spreadsheets save them."""

import io
import shutil

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import equate_lib as eq

MIXED_MODELS = ["2pl"] * 4 + ["gpcm", "graded"] * 3


@pytest.fixture(scope="module")
def cases(inputs):
    return inputs / "item_models"


def read_case(folder, **options):
    files = {f"{side}_parameters": folder / f"{side}_par.csv" for side in ("new", "old")}
    return eq.read_neat(
        folder / "new.csv", folder / "old.csv", anchor="internal", **files | options
    )


def assert_mirts_curves(parameters, reference):
    expected = reference("irt_polytomous_curves").set_index("theta")
    chances = parameters.category_probabilities(expected.index)
    assert_allclose(chances[:, ~np.isnan(parameters.scores)], expected, atol=1e-6)


@pytest.mark.parametrize("name", ["slopes", "values"])
def test_mixed_formats_give_the_probabilities_that_mirt_gives(name, samples, reference):
    assert_mirts_curves(eq.read_parameters(samples / f"mirt_mixed_{name}.csv"), reference)


def test_thresholds_of_an_unnamed_model_are_asked_about(samples, save, reference):
    path = samples / "mirt_mixed_irtpars.csv"
    with pytest.raises(eq.InputError, match=r"s5, s6.*column named model"):
        eq.read_parameters(path)
    mended = pd.read_csv(path).assign(model=MIXED_MODELS)
    assert_mirts_curves(eq.read_parameters(save(mended)), reference)


def resaved(frame, way, tmp_path):
    path = tmp_path / ("saved.xlsx" if way == "workbook" else "saved.csv")
    if way == "workbook":
        frame.to_excel(path, index=False)
    elif way == "padded":
        text = (
            frame.to_csv(index=False).replace("\n", ",,\r\n") + "," * (frame.shape[1] + 1) + "\r\n"
        )
        path.write_text(text, encoding="utf-8-sig", newline="")
    else:
        options = {
            "german": {"sep": ";", "decimal": ",", "encoding": "cp1252"},
            "unicode": {"sep": "\t", "encoding": "utf-16"},
        }[way]
        frame.to_csv(path, index=False, lineterminator="\r\n", **options)
    return path


@pytest.mark.parametrize("way", ["workbook", "padded", "german", "unicode"])
@pytest.mark.parametrize("name", ["slopes", "values", "ours"])
def test_saving_again_changes_nothing(name, way, samples, tmp_path, reference):
    if name == "ours":
        parameters = eq.read_parameters(samples / "mirt_mixed_slopes.csv")
        frame = parameters.to_frame().assign(D=1.7).reset_index()
    else:
        frame = pd.read_csv(samples / f"mirt_mixed_{name}.csv").rename(columns={"Unnamed: 0": ""})
    parameters = eq.read_parameters(resaved(frame, way, tmp_path))
    assert parameters.names == tuple(f"s{j + 1}" for j in range(10))
    assert_mirts_curves(parameters, reference)


FLEXMIRT = (
    "1\tmc\t1\t1\t1\t2\t-1.3862944\t0.5000000\t1.0000000\n"
    "1\trated\t1\t1\t2\t3\t1.0000000\t-3.0000000\t2.0000000\n"
    "1\tessay\t1\t1\t3\t3\t0\t1.0000000\t0.0000000\t2.0000000\t0\t-1.0000000\t3.0000000\n"
    "0\tGroup1\t1\t1\t0\t0.5000000\t1.4400000\n"
)


@pytest.mark.parametrize("options", [None, {"sep": ","}, {"sep": ";", "decimal": ","}])
def test_flexmirt_items_of_several_categories(options, save):
    frame = pd.read_csv(io.StringIO(FLEXMIRT), sep="\t", names=range(13))
    content = FLEXMIRT
    if options:
        content = frame.to_csv(header=False, index=False, float_format="%.8g", **options)
    found = eq.read_parameters(save(content, ".txt"))
    # The essay's intercepts are 0, -1 + 3 sin(pi / 2) and -2, so its steps have 2 and -4.
    assert_allclose(found.thresholds, [[-0.5, np.nan], [-0.5, 1.5], [-1, 2]])
    assert_allclose([*found.a * 1.7, found.c[0], *found.group], [1, 2, 2, 0.2, 0.5, 1.2], atol=1e-7)
    assert found.graded.tolist() == [False, True, False]


@pytest.mark.parametrize(
    ("content", "graded"),
    [
        (",Catgr.1,Catgr.2,Dscrmn\nessay,-1,2,1.7\n", False),
        (",Extrmt1,Extrmt2,Dscrmn\nessay,-1,2,1.7\n", True),
        ("id,cats,model,par.1,par.2,par.3\nmc,2,3PLM,1,0,0.2\nessay,3,GRM,1.7,-1,2\n", True),
        ("item,a,se_a,b1,b2,model,topic\nessay,1.7,0.1,-1,2,GPCM,Algebra\n", False),
    ],
)
def test_other_programs_tables(content, graded, save):
    essay = eq.read_parameters(save(content), D=1).take([-1])
    assert_allclose([essay.a[0], *essay.thresholds[0]], [1, -1, 2])
    assert (essay.names, essay.graded[0]) == (("essay",), graded)


@pytest.mark.parametrize("heading", ["lower", "Ratewahrscheinlichkeit", "gamma", "", "a2x", "tau1"])
def test_any_numbers_that_are_not_understood_are_asked_about(heading, save):
    text = "item,a,b,{}\nQ1,1,0,0.2\nQ2,1,1,0.25\n"
    with pytest.raises(eq.InputError, match=f"{heading or 'column 4'}.*Rename"):
        eq.read_parameters(save(text.format(heading)), D=1.7)
    with pytest.raises(eq.InputError, match="not understood"):
        eq.ItemParameters.from_frame(pd.read_csv(io.StringIO(text.format(heading))), D=1.7)
    assert eq.read_parameters(save(text.format("c")), D=1.7).c.tolist() == [0.2, 0.25]


def test_a_column_called_guess_is_c(cases):
    result = eq.equate(read_case(cases / "guess_column", D=1.7), "irt_true_score")
    assert result.equated[3] == pytest.approx(3.1746, abs=1e-4)


def test_an_upper_asymptote_called_d_is_refused(cases):
    with pytest.raises(eq.InputError, match="column d holds upper asymptotes"):
        eq.read_parameters(cases / "upper_asymptote_d" / "p.csv", D=1)


@pytest.mark.parametrize("name", ["p.csv", "p.rds"])
def test_repeated_columns_are_refused(name, cases):
    with pytest.raises(eq.InputError, match="two columns"):
        eq.read_parameters(cases / "r_repeated_column_names" / name, D=1)


def test_the_latent_variance_of_a_rasch_calibration_is_used_or_asked_for(cases, save):
    folder = cases / "mirt_rasch_variance"
    expected = pd.read_csv(folder / "expected.txt", skiprows=1).equated

    def equated(**files):
        return eq.equate(read_case(folder, **files), "irt_observed_score").equated

    assert_allclose(equated(), expected, atol=2e-4)
    items = {
        f"{side}_parameters": pd.read_csv(folder / f"{side}_par.csv")
        .query("item != 'GROUP'")
        .pivot(index="item", columns="name", values="value")
        .reset_index()
        for side in ("new", "old")
    }
    with pytest.raises(eq.InputError, match="group_sd"):
        equated(**{name: save(frame) for name, frame in items.items()})
    mended = {name: save(frame.assign(group_sd=1.15)) for name, frame in items.items()}
    assert_allclose(equated(**mended), expected, atol=2e-4)


def test_named_parameters_are_never_matched_by_order(cases, tmp_path):
    folder = shutil.copytree(cases / "parameters_by_order", tmp_path / "exam")
    with pytest.raises(eq.InputError, match=r"no parameters for N1.*item_A1.*same name"):
        read_case(folder)
    for path in folder.glob("*_par.csv"):
        path.write_text(path.read_text().replace("item_", ""))
    table = eq.equate(read_case(folder), "irt_true_score").equated
    assert np.argmax(table >= 24) == 23


def test_unnamed_parameters_are_matched_only_if_the_responses_prove_the_order(cases, save):
    folder, right, shuffled = cases / "parameters_by_order", {}, {}
    for side in ("new", "old"):
        frame = pd.read_csv(folder / f"{side}_par.csv", index_col=0)
        frame = frame.rename(index=lambda name: name.removeprefix("item_"))
        order = [name for name in pd.read_csv(folder / f"{side}.csv") if name in frame.index]
        right[f"{side}_parameters"] = save(frame.loc[order].to_csv(index=False))
        shuffled[f"{side}_parameters"] = save(frame.to_csv(index=False))
    assert np.argmax(eq.equate(read_case(folder, **right), "irt_true_score").equated >= 24) == 23
    with pytest.raises(eq.InputError, match="Add a column named item"):
        read_case(folder, **shuffled)


@pytest.mark.parametrize("in_the_file", [True, False])
def test_a_credited_item_adds_its_mark_whatever_its_parameters(in_the_file):
    frames = [form.iloc[:300, 30:50] for form in eq.datasets.adm_responses()]
    new, old = (eq.calibrate(form, model="2pl").parameters for form in frames)

    def table(role):
        roles = ["anchor"] * 10 + ["scored"] * 9
        sheet = pd.concat(
            pd.DataFrame({"form": side, "column": form.columns, "role": [*roles, last]})
            for side, form, last in zip(("new", "old"), frames, (role, "scored"), strict=True)
        )
        given = {"new_parameters": new.take(range(19 + in_the_file)), "old_parameters": old}
        data = eq.read_neat(*frames, anchor="internal", item_sheet=sheet, **given)
        return eq.equate(data, "irt_true_score").equated

    assert_allclose(table("credited")[2:], table("withdrawn")[1:], atol=0.001)
