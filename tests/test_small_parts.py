"""No split chooses or reports on rows too few to mean anything."""

import mlflow
import numpy as np
import pandas as pd
import pytest
from helpers import TREES, own_flows, prepared_from, saved
from hypothesis import given
from hypothesis import strategies as st

import ids_mlflow
from ids_mlflow.errors import DataError
from ids_mlflow.preprocessing import split
from ids_mlflow.readers.frame import frame_columns


def sizes(prepared):
    return [len(part.y) for part in (prepared.train, prepared.val, prepared.test)]


def timed(frame):
    return frame.assign(ts=1_600_000_000 + 60 * np.arange(len(frame)))


def test_a_flood_of_equal_flows_does_not_fill_a_part_by_time(tmp_path):
    frame = own_flows(1000)
    flood = frame.query("label == 'DoS'")[:1].assign(bytes=7).iloc[[0] * 5000]
    data = saved(timed(pd.concat([frame[:750], flood, frame[750:]])), tmp_path / "a.csv")
    prepared = prepared_from(data, split="time")
    assert sizes(prepared) == [720, 80, 201]
    assert prepared.train.rows.max() < prepared.val.rows.min() < prepared.test.rows.min()


@pytest.mark.parametrize("how", ["time", "file"])
def test_validation_is_drawn_at_random_where_its_turn_holds_no_attack(how, tmp_path, capsys):
    quiet = own_flows(400, seed=1).query("label == 'Benign'")[:200]
    frame = timed(pd.concat([own_flows(600), quiet, own_flows(200, seed=2)]))
    for name, rows in (("a", slice(600)), ("b", slice(600, 800)), ("c", slice(800, None))):
        saved(frame[rows], tmp_path / f"{name}.csv")
    prepared = prepared_from(tmp_path, split=how)
    assert prepared.test.rows.tolist() == list(range(800, 1000))
    assert np.count_nonzero(prepared.val.y) >= 20
    assert "benign and 0 attacks" in capsys.readouterr().err


@given(st.lists(st.integers(1, 300), min_size=2, max_size=6), st.integers(0, 99))
def test_a_random_validation_part_grows_where_a_tenth_is_too_few(counts, seed):
    y = np.repeat(np.arange(len(counts)), counts)
    where = split.at_random(y, np.arange(len(y)), seed, True, None, 5)
    val = np.bincount(y[where == split.VAL], minlength=len(counts))
    tenth, quarter = (np.floor(np.array(counts) * share + 0.5) for share in (0.1, 0.25))
    assert (tenth <= val).all() and (val <= quarter).all() and (val < counts).all()
    assert val.sum() >= min(20, quarter.sum())
    assert val[0] >= min(5, quarter[0]) and val[1:].sum() >= min(5, quarter[1:].sum())


@pytest.mark.parametrize("entry_point", ["train", "compare", "sweep"])
@pytest.mark.parametrize(
    ("name", "rows", "message"),
    [
        ("val_data", own_flows(1, seed=1).iloc[[0] * 99], "validation part has 1 distinct rows"),
        ("val_data", own_flows(seed=1).query("label == 'Benign'"), "has no attack"),
        ("val_data", own_flows(seed=1).query("label != 'Benign'"), "has no benign flow"),
        ("test_data", own_flows(19, seed=1), "test part has 19 distinct rows"),
    ],
)
def test_too_few_rows_are_refused_before_a_run_starts(
    entry_point, name, rows, message, experiment, store
):
    with pytest.raises(DataError, match=message):
        getattr(ids_mlflow, entry_point)(
            data=saved(own_flows(), "a.csv"), **{name: saved(rows, "b.csv")}
        )
    assert not store.search_runs([experiment])


def test_val_data_says_how_many_of_its_rows_are_trained_on(tmp_path, capsys):
    frame = own_flows()
    val = pd.concat([frame[:30], own_flows(70, seed=1)])
    prepared_from(
        saved(frame, tmp_path / "a.csv"),
        val_data=saved(val, tmp_path / "b.csv"),
        test_data=saved(own_flows(seed=2), tmp_path / "c.csv"),
    )
    assert "also trained on: 30 of the 100 validation rows\n" in capsys.readouterr().err


def test_a_run_leaves_out_the_test_rows_that_its_model_leaves_unscored(experiment):
    test = own_flows(seed=1).astype({"jitter": object})
    test.loc[:9, ["bytes", "duration"]], test.loc[10:14, "jitter"] = None, "broken"
    given = {"data": saved(own_flows(), "a.csv"), "test_data": saved(test, "b.csv"), **TREES}
    result = ids_mlflow.train(**given)
    assert mlflow.get_run(result.run_id).data.metrics["rows/test"] == 285
    found = ids_mlflow.evaluate(model=result.model_uri, data="b.csv").metrics
    assert found == pytest.approx({name: result.metrics[name] for name in found})
    with pytest.raises(DataError, match=r"300 of the 300 test rows cannot be scored .*bytes"):
        ids_mlflow.train(**given | {"test_data": saved(test.assign(bytes=None), "b.csv")})


def test_a_short_frame_gives_the_cells_that_a_long_one_does():
    long = pd.DataFrame(
        {
            "large": np.arange(200) + 2**60,
            "share": np.linspace(0, 1, 200, dtype=np.float32),
            "gap": [np.nan, 1.5] * 100,
            "flag": [True, False] * 100,
            "optional": pd.array([None, 3] * 100, "Int64"),
            "word": pd.Categorical(["01", "tcp"] * 100),
            "port": np.arange(200, dtype=np.uint16),
            "count": np.arange(200),
        }
    )
    (names, few), (_, many) = frame_columns(long[:3]), frame_columns(long)
    assert names == [*long]
    assert [(a.type, repr(a.to_pylist())) for a in few] == [
        (a.type, repr(a[:3].to_pylist())) for a in many
    ]
