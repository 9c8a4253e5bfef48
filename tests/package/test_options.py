"""What all options and all errors have in common."""

import numpy as np
import pytest

import equate_lib as eq

KB = eq.datasets.kbneat()
PAIR = ["tucker_linear", "chained_linear"]
FLAGS = {
    "monotone": lambda value: eq.Ensemble(PAIR, monotone=value)(KB).equated,
    "repair": lambda value: eq.scale_table(eq.equate(KB, PAIR[0]), repair=value).scale,
}


@pytest.mark.parametrize("name", FLAGS)
def test_every_flag_takes_numpys_truth_and_nothing_vaguer(name):
    np.testing.assert_array_equal(FLAGS[name](np.True_), FLAGS[name](True))
    for vague in (1, "yes"):
        with pytest.raises(eq.InputError) as refused:
            FLAGS[name](vague)
        assert [setting.name for setting in refused.value.settings] == [name]


@pytest.mark.parametrize(
    ("method", "option"),
    [
        ("tucker_linear", "weight"),
        ("frequency_estimation", "smoothing"),
        ("kernel_ce", "bandwidth"),
        ("chained_circle_arc", "lower_point"),
    ],
)
def test_an_error_names_its_setting_in_a_field(method, option):
    with pytest.raises(eq.InputError) as refused:
        eq.equate(KB, method, **{option: "nonsense"})
    assert refused.value.settings[0] == (option, "'nonsense'")


def test_a_note_says_in_a_field_which_method_it_is_about():
    # One label ends with the other, so the words of a note could not tell them apart.
    methods = {"linear": "tucker_linear", "irt linear": "irt_true_score"}
    notes = eq.bootstrap(KB, methods, reps=20, rng=1).notes
    assert {note.method for note in notes if note.code == "parameters_fixed"} == {"irt linear"}
