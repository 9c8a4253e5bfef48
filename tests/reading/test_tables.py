"""Item parameters and raw-to-scale tables."""

import numpy as np
import pandas as pd
import pytest

import equate_lib as eq


@pytest.mark.parametrize(
    "name",
    [
        "mirt_slopes.csv",
        "mirt_irtpars.csv",
        "mirt_logits.csv",
        "mirt_values.csv",
        "flexmirt-prm.txt",
        "bilog.PAR",
    ],
)
def test_parameters_give_the_probabilities_that_mirt_gives(samples, name):
    expected = pd.read_csv(samples / "mirt_probabilities.csv", index_col="theta")
    parameters = eq.read_parameters(samples / name, D=1.7 if "bilog" in name else None)
    assert parameters.names == ("N1", "N2", "A1", "N4", "N5", "A2")
    # BILOG-MG writes five decimals.
    np.testing.assert_allclose(parameters.probability(expected.index), expected, atol=1e-4)


def test_d_must_be_declared(samples, save):
    plain = save("item,a,b,c\nI1,1,0,0.2\n")
    for path in (plain, samples / "bilog.PAR"):
        with pytest.raises(eq.InputError, match=r"D=1\.7"):
            eq.read_parameters(path)
    assert eq.read_parameters(plain, D=1.7).probability(1.0) == pytest.approx(0.876, abs=5e-4)
    in_file = save("item;a;b;c;D\nI1;1;0;0,2;1\n")
    assert eq.read_parameters(in_file).probability(1.0) == pytest.approx(0.785, abs=5e-4)
    for path in (in_file, samples / "mirt_slopes.csv"):
        with pytest.raises(eq.InputError, match="D = 1"):
            eq.read_parameters(path, D=1.7)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("item,a,c\nI1,1.2,0.4\n", "no known layout"),
        ("item,slope,intercept\nI1,1.2,0.4\n", "no known layout"),
        ("item,a1,d,g\nI1,1.2,0.4,-1.4\n", "not a logit"),
        ("item,a1,a2,d\nI1,1.2,0.5,0.4\n", "several dimensions"),
        ("item,a1,d,g,u\nI1,1.2,0.4,0.2,0.9\n", "upper asymptote"),
        ("1\tv1\t1\t2\t2\t2\t1.5\t-0.5\t1.1\n", "Line 1 is not"),
    ],
)
def test_unknown_parameters_are_refused(save, content, message):
    with pytest.raises(eq.InputError, match=message):
        eq.read_parameters(save(content), D=1)


@pytest.mark.parametrize("kind", ["scores", "items"])
def test_parameters_join_the_data(exam, frame, save, read, kind):
    files = {}
    for side in ("new", "old"):
        names = frame(f"{side}_items").columns[1:]
        table = pd.DataFrame({"item": names.str.lower(), "a": 1.7, "b": np.arange(20) / 10})
        files[f"{side}_parameters"] = save(table[::-1])
    reading = read(exam / f"new_{kind}.csv", f"old_{kind}.csv", D=1, max_scores="20,20,6", **files)
    items = reading.data.x_items
    np.testing.assert_allclose(sorted(items.parameters.b[items.anchor]), np.arange(2, 18, 3) / 10)
    np.testing.assert_allclose(items.parameters.a, 1)
    assert [file.role for file in reading.files[2:]] == ["new parameters", "old parameters"]


def test_scale_table(exam, frame, save):
    expected = frame("old_raw_to_scale")
    ours = expected.rename(columns={"scale": "scale unrounded"})
    ours = ours.assign(equated=1.5, scale=expected["scale"].round(), status="pass")
    for path in [
        exam / "old_raw_to_scale.csv",
        save(ours),
        save(expected[::-1].set_axis(["Raw Score", "Scaled Score"], axis=1), sep=";", decimal=","),
        save(expected, header=False),
    ]:
        table = eq.read_scale_table(path)
        assert table.to_dict() == expected.set_index("raw")["scale"].to_dict()
        assert not table.attrs["notes"]
    assert eq.read_scale_table(save(expected.round())).attrs["notes"][0].code == "scale_rounded"


def test_the_scale_table_is_found_among_sheets(frame, tmp_path):
    expected = frame("old_raw_to_scale")
    with pd.ExcelWriter(path := tmp_path / "tables.xlsx") as writer:
        frame("new_scores").assign(scale=1).to_excel(writer, sheet_name="candidates")
        expected.to_excel(writer, sheet_name="table", index=False)
    assert eq.read_scale_table(path).tolist() == expected["scale"].tolist()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("raw,scale\n0,10\n1,9\n", "falls.*line 3"),
        ("raw,scale\n0,10\n0,11\n", "listed again in line 3"),
        ("raw,scale\n0,10\n1,\n2,12\n", "blank in line 3"),
        ('raw,scale\n0,"1,010"\n1,"1,020"\n', "thousands"),
        ("raw,june,may\n0,10,11\n1,12,13\n", "scale_column="),
    ],
)
def test_faulty_scale_tables(save, content, message):
    with pytest.raises(eq.InputError, match=message):
        eq.read_scale_table(save(content))
