import json
import shutil
import socket
import sys
import tracemalloc
from dataclasses import replace
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import equate_lib as eq
from equate_lib import plots
from equate_lib.studies import running, workers
from equate_lib.studies.replications import examinee_measures

FORMATS = Path(__file__).parents[1] / "formats"
SMALL = {
    "population": eq.Population.simple(length=(8, 7), anchor_length=3, difficulty=0.3),
    "drifts": [0, 0.4],
    "sizes": [60],
    "reps": 230,
    "powers": [1, 50],
    "learners": ["tucker_linear", "chained_mean", "frequency_estimation"],
    "pool_size": 500,
    "rng": 1,
}


def run(**changes):
    return eq.run_study(**SMALL | changes)


def assert_same(first, second):
    assert_frame_equal(first.to_frame(), second.to_frame(), check_exact=True)


@pytest.fixture(scope="module")
def serial():
    return run(workers=1)


def test_the_papers_study_at_full_size():
    study = eq.run_study("paper", rng=1)
    frame, table = study.to_frame(), study.table("abs_bias")
    assert list(frame)[:6] == ["drift", "n", "method", "bias", "abs_bias", "rmsd"]
    assert list(table) == ["reference", "swa", "sqrwa", "prwa_5", "prwa_50", "prwa_100"]
    assert len(table) == 15
    assert (frame.reps == 100).all()
    # The paper's own findings.
    assert (table.prwa_50 < table.reference).all()
    assert (table[["swa", "sqrwa", "prwa_5"]].diff(axis=1).iloc[:, 1:] < 0).all(axis=None)
    assert (table.swa - table.reference)[0.1, 200] == pytest.approx(0.445, abs=0.1)


def test_measures_from_counts_equal_those_from_examinees():
    rng = np.random.default_rng(1)
    x, y = rng.integers(4, size=(3, 40)), rng.integers(6, size=(3, 40))
    counts = np.zeros((3, 4, 6), dtype=int)
    np.add.at(counts, (np.arange(3)[:, None], x, y), 1)
    tables = rng.uniform(-3, 9, size=(5, 3, 4))
    tables[0] = tables[0].round()
    gaps = np.take_along_axis(tables, x[None], axis=-1) - y
    expected = gaps.mean(-1), abs(gaps).mean(-1), (gaps**2).mean(-1) ** 0.5
    assert_allclose(examinee_measures(tables, counts), expected, atol=1e-12)


def test_means_errors_reference_and_failures_equal_a_plain_calculation():
    seen = []

    def recorder(data):
        seen.append(data)
        return np.broadcast_to(data.x_scores, data.x_frequencies.shape)

    def fragile(data):
        return data.x_scores * (np.nan if data.moments[0].mean > 4.8 else 0.9)

    learners = ["tucker_linear", "chained_mean"]
    methods = [eq.Method("recorder", recorder, batched=True), fragile]
    study = run(drifts=[0.4], reps=25, learners=learners, methods=methods, workers=1)
    population = SMALL["population"].with_abilities(y=(0.4, 1))
    truth, shares = population.true_conversion().equated, population.distribution("X", group="X")

    def errors(method):
        tables = np.concatenate([eq.equate(data, method).equated for data in seen])
        return pd.Series(np.sqrt((tables - truth) ** 2 @ shares))

    expected = pd.DataFrame({name: errors(name) for name in learners})
    expected["reference"] = expected.min(axis=1)
    expected["prwa_50"] = errors(eq.Ensemble(learners, study.weights["prwa_50"]))
    expected["fragile"] = errors(fragile)
    frame = study.to_frame().set_index("method").loc[expected.columns]
    assert_allclose(frame.equating_rmse, expected.mean())
    # Where the error never varies, running sums leave the root of a rounding error.
    assert_allclose(frame.equating_rmse_se, expected.sem(), atol=1e-8)
    assert 0 < frame.failed["fragile"] == expected.fragile.isna().sum() < 25
    assert any(note.code == "failed" and "fragile" in note.message for note in study.notes)
    paired = study.versus_reference().set_index("method").loc["prwa_50"]
    gap = expected.prwa_50 - expected.reference
    assert_allclose([paired.equating_rmse, paired.equating_rmse_se], [gap.mean(), gap.sem()])


def test_the_bias_of_not_equating_is_the_difference_between_the_forms():
    population = SMALL["population"]
    x, y = (population.distribution(form, group="X") for form in "XY")
    study = run(learners=["identity"], pool_size=40_000, sizes=[400], drifts=[0])
    expected = x @ np.arange(9) - y @ np.arange(8)
    assert study.table("bias").swa.item() == pytest.approx(expected, abs=0.03)


def test_the_references_bias_is_the_one_nearest_zero():
    learners = {f"by {by}": (lambda data, by=by: data.x_scores + by) for by in (-9, -4, 6)}
    table = run(learners=learners, reps=3).table("bias", methods=["reference", "by -4"])
    assert_allclose(table.reference, table["by -4"])


@pytest.mark.parametrize("how", [{}, {"chunk_size": 1}, {"chunk_size": 150}, {"workers": 2}])
def test_one_seed_gives_the_same_numbers_however_the_work_is_shared(serial, how):
    assert_same(run(**how), serial)


def test_long_work_moves_to_processes_midway(serial, monkeypatch):
    monkeypatch.setattr(workers, "_TRIAL_SECONDS", 0)
    monkeypatch.setattr(workers, "_WORTH_WORKERS_SECONDS", 0)
    assert_same(run(), serial)


def test_a_local_dask_cluster_gives_the_same_numbers(serial):
    from distributed import Client, LocalCluster

    local = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    local["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, **local) as cluster, Client(cluster) as client:
        assert_same(run(cluster=client), serial)
        assert_same(run(cluster=cluster.scheduler_address, chunk_size=200), serial)
        executed = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert sum(executed.values()) == 6 + 4


def test_a_scheduler_that_does_not_answer_is_named(monkeypatch):
    monkeypatch.setattr(workers, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        with pytest.raises(eq.InputError, match="Cannot reach the Dask scheduler"):
            run(cluster=f"tcp://127.0.0.1:{silent.getsockname()[1]}")


def test_a_cluster_without_dask_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(eq.InputError, match=r"equate-lib\[dask\]"):
        run(cluster=object())


def test_a_condition_does_not_depend_on_the_rest_of_the_grid(serial):
    alone = run(drifts=[0.4], sizes=[30, 60]).table("rmsd")
    assert_frame_equal(alone.loc[[(0.4, 60)]], serial.table("rmsd").loc[[(0.4, 60)]])


@pytest.mark.parametrize("reuse_pool", [False, True])
def test_samples_come_from_the_teaching_pool_only_if_asked(reuse_pool):
    seen = []

    def recorder(data):
        seen.append(data.x_counts.reshape(-1, *data.x_counts.shape[-2:]).any(axis=0))
        return np.broadcast_to(data.x_scores, data.x_frequencies.shape)

    learners = [eq.Method("recorder", recorder, batched=True)]
    settings = {"population": eq.Population.simple(), "pool_size": 100, "drifts": [0.3]}
    run(**settings, reps=100, learners=learners, reuse_pool=reuse_pool, workers=1)
    taught, sampled = seen
    assert np.array_equal(taught, sampled) == reuse_pool


def test_an_unseeded_study_records_its_seed_and_seeds_its_methods():
    def jittered(data, *, rng=None):
        return data.x_scores + np.random.default_rng(rng).random()

    first = run(rng=None, reps=3, methods=[jittered])
    assert_same(run(rng=first.settings["rng"], reps=3, methods=[jittered]), first)


def test_methods_that_need_responses_get_them():
    def from_responses(data):
        assert_allclose(data.x_items.responses.sum(axis=1).mean(), data.moments[0].mean)
        return data.x_scores

    method = eq.Method("from_responses", from_responses, uses_responses=True)
    table = run(reps=3, methods=[method, "identity"]).table("rmsd")
    assert_allclose(table.from_responses, table.identity)


def test_memory_does_not_grow_with_the_replications():
    peaks = []
    for reps in (500, 5000):
        tracemalloc.start()
        run(reps=reps, drifts=[0], learners=["identity"], workers=1)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.3 * peaks[0]


def test_an_interrupted_study_resumes_from_its_finished_conditions(serial, tmp_path, monkeypatch):
    run_block, drifts = running.run_block, []

    def interrupted(design, weights, source, drift, n, block):
        drifts.append(drift)
        if len(drifts) == 5:
            raise KeyboardInterrupt
        return run_block(design, weights, source, drift, n, block)

    monkeypatch.setattr(running, "run_block", interrupted)
    with pytest.raises(KeyboardInterrupt):
        run(checkpoint=tmp_path / "new", workers=1)
    assert_same(run(checkpoint=tmp_path / "new", rng=None), serial)
    assert_same(run(checkpoint=tmp_path / "new"), serial)
    assert drifts[5:] == [0.4] * 3


@pytest.mark.parametrize(("error", "at"), [(MemoryError, 0.4), (KeyboardInterrupt, 0)])
def test_a_study_that_failed_or_finished_nothing_frees_its_folder(tmp_path, monkeypatch, error, at):
    run_block, drifts = running.run_block, []

    def failing(design, weights, source, drift, n, block):
        drifts.append(drift)
        if drift == at and design.reps == 3:
            raise error
        return run_block(design, weights, source, drift, n, block)

    monkeypatch.setattr(running, "run_block", failing)
    for _ in range(2):
        with pytest.raises(error):
            run(reps=3, checkpoint=tmp_path, workers=1)
    assert drifts == ([0, 0.4, 0.4] if at else [0, 0])
    assert_same(run(reps=4, checkpoint=tmp_path), run(reps=4))


@pytest.mark.parametrize("size", [{"reps": 10**7 + 1}, {"sizes": [10**9]}, {"pool_size": 10**9}])
def test_a_study_beyond_the_limits_is_refused_before_any_work(tmp_path, monkeypatch, size):
    monkeypatch.delattr(running, "_learn_weights")
    with pytest.raises(eq.InputError, match=f"{next(iter(size))}=.* above the limit of 1"):
        run(**size, checkpoint=tmp_path / "new")
    assert not (tmp_path / "new").exists()


@pytest.fixture
def version_1(tmp_path):
    """The first of two conditions of run(reps=5)."""
    shutil.copy(FORMATS / "study_checkpoint_v1.json", tmp_path / "checkpoint.json")
    return tmp_path


def test_a_version_1_checkpoint_resumes(version_1):
    assert_frame_equal(run(reps=5, checkpoint=version_1).to_frame(), run(reps=5).to_frame())


@pytest.mark.parametrize(
    "change",
    [
        {"rng": 2},
        {"reps": 6},
        {"sizes": [61]},
        {"drifts": [0.4, 0]},
        {"powers": [1, 40]},
        {"error": "absolute_mean"},
        {"reuse_pool": True},
        {"learners": [eq.get_method("tucker_linear", weight=0.5), *SMALL["learners"][1:]]},
        {"population": SMALL["population"].with_abilities(y=(0, 1.1))},
    ],
)
def test_other_settings_are_refused_and_nothing_is_lost(version_1, change):
    before = (version_1 / "checkpoint.json").read_bytes()
    with pytest.raises(eq.InputError, match=f"belongs to a study with .*{next(iter(change))}"):
        run(**{"reps": 5} | change, checkpoint=version_1)
    assert (version_1 / "checkpoint.json").read_bytes() == before


def test_an_edited_function_is_refused(tmp_path):
    run(reps=2, methods={"mine": lambda data: data.x_scores}, checkpoint=tmp_path)
    with pytest.raises(eq.InputError, match="a function or the software has changed"):
        run(reps=2, methods={"mine": lambda data: data.x_scores + 1}, checkpoint=tmp_path)


@pytest.mark.parametrize(
    "damage", [{"finished": ["1 2"]}, {"finished": [1]}, {"settings": 3}, {"probe": "a"}]
)
def test_a_damaged_checkpoint_is_refused(version_1, damage):
    path = version_1 / "checkpoint.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | damage))
    with pytest.raises(eq.InputError, match="damaged"):
        run(reps=5, checkpoint=version_1)


def test_a_written_study_loads(tmp_path):
    study = run(reps=2, powers=[0.5, np.inf], methods=["identity"])
    study.write(tmp_path / "out")
    assert_same(eq.Study.load(tmp_path / "out"), study)
    assert_frame_equal(pd.read_csv(tmp_path / "out" / "summary.csv"), study.to_frame())
    weights = pd.read_csv(tmp_path / "out" / "weights.csv").set_index(["method", "score"])
    assert_allclose(weights.loc["prwa_inf"], study.weights["prwa_inf"])


def test_a_version_1_study_loads():
    study = eq.Study.load(FORMATS / "study_v1.json")
    assert study.settings["rng"] == 1
    assert_frame_equal(study.to_frame(), run(reps=5).to_frame())


def test_the_progress_bar_counts_replications(capsys):
    run(reps=7, progress=True)
    assert "/14" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"preset": "book"}, "preset='book'"),
        ({"drifts": []}, "at least one"),
        ({"sizes": [50, 50]}, "only once"),
        ({"sizes": [50.5]}, "sizes=50.5"),
        ({"reps": 0}, "reps=0"),
        ({"powers": [-1]}, "power=-1"),
        ({"workers": 0}, "workers=0"),
        ({"workers": 2, "cluster": object()}, "not both"),
        ({"cluster": 4}, "cluster=4"),
        ({"methods": ["tucker_linear"]}, "called tucker_linear"),
        ({"population": "kbneat"}, "Population"),
    ],
)
def test_bad_settings_are_refused(change, message):
    with pytest.raises(eq.InputError, match=message):
        run(**change)


def test_plots_draw_the_studys_numbers(serial):
    ax = plots.study_errors(serial, "rmsd", drift=0.4)
    assert_allclose([line.get_ydata()[0] for line in ax.lines], serial.table("rmsd").loc[0.4, 60])
    with pytest.raises(eq.InputError, match="one of the study's drifts"):
        plots.study_errors(serial)
    weights = serial.weights["prwa_50"]
    rows = plots.ensemble_weights(weights).collections
    heights = np.array([[np.ptp(bar.vertices[:, 1]) for bar in row.get_paths()] for row in rows])
    assert_allclose((heights / heights.sum(axis=0)).T, weights, atol=1e-12)
    plt.close("all")


def test_the_weights_of_an_exam_in_half_points_are_listed_by_its_scores():
    whole = eq.Population.simple(length=6, anchor_length=2)
    x, y = (replace(f, scores=f.scores / 2, max=f.max / 2) for f in (whole.x, whole.y))
    halves = eq.Population(x, y, anchor="internal", step=0.5)
    study = eq.run_study(population=halves, drifts=[0], sizes=[100], reps=2, pool_size=1000, rng=1)
    assert study.weights["swa"].index.tolist() == [0, 0.5, 1, 1.5, 2, 2.5, 3]
