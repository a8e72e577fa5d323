"""No leaks: what is left out, how rows are split, and what the encoder and balancing may see."""

import numpy as np
import pandas as pd
import pytest
from helpers import own_flows, prepared_from, saved
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from imblearn.under_sampling import EditedNearestNeighbours

from ids_mlflow.errors import DataError, SettingsError
from ids_mlflow.preprocessing import split
from ids_mlflow.preprocessing.balance import balance, edited_neighbours
from ids_mlflow.preprocessing.encode import Encoder
from ids_mlflow.preprocessing.table import Column, Flows

FRAME = own_flows(400)
ATTACK = FRAME["label"] != "Benign"
RNG = np.random.default_rng(0)
FEATURES = ["bytes", "duration", "jitter", "proto"]
LEAKS = {
    "Flow ID": "a",
    "srcip": "x",
    "Source Port": RNG.integers(1024, 65535, 400),
    "counter": np.arange(400),
    "peer": [f"10.0.{at % 9}.1" for at in range(400)],
    "seen": pd.date_range("2024-01-01", periods=400, freq="min"),
    "when": 1_700_000_000 + RNG.integers(0, 10**5, 400),
    "token": [f"t{at * 7919:x}z" for at in range(400)],
    "is_attack": ATTACK.astype(int),
    "evil": ATTACK,
    "final_verdict": ATTACK.astype(int),
    "is_dns_attack": ATTACK.astype(int),
    "subcategory": RNG.choice(["a", "b"], 400),
    "tool": np.where(ATTACK, RNG.choice(["hulk", "nmap"], 400), "-"),
    "code": FRAME["label"].map({"Benign": 0, "DoS": 7}).fillna(3),
}


@pytest.mark.parametrize("name", LEAKS)
def test_identifiers_and_second_labels_are_left_out_unless_kept(name, tmp_path):
    path = saved(FRAME.assign(**{name: LEAKS[name]}), tmp_path / "a.csv")
    prepared = prepared_from(path)
    assert prepared.encoder.names_ == FEATURES
    assert list(prepared.report["left_out_columns"]) == [name]
    assert name in prepared_from(path, keep=name).encoder.names_


def test_a_predictive_feature_is_reported_but_kept(tmp_path):
    frame = FRAME.assign(
        syn_flag=ATTACK.astype(int), xFlag=ATTACK.map({True: "S0", False: "SF"}), zero=0
    )
    prepared = prepared_from(saved(frame, tmp_path / "a.csv"))
    assert prepared.encoder.names_ == [*FEATURES, "syn_flag", "xFlag", "zero"]
    assert set(prepared.report["giveaway_columns"]) == {"bytes", "syn_flag", "xFlag"}
    assert prepared.report["constant_columns"] == ["zero"]


def test_the_class_name_is_preferred_to_a_flag_which_fills_its_blanks(tmp_path):
    frame = FRAME.assign(attack_cat=FRAME["label"].where(ATTACK), label=ATTACK.astype(int))
    prepared = prepared_from(saved(frame, tmp_path / "a.csv"))
    assert prepared.classes == ["Benign", "DoS", "Web Attack - XSS"]
    assert prepared.encoder.names_ == FEATURES


def test_label_benign_drop_and_label_map(tmp_path):
    frame = FRAME.rename(columns={"label": "verdict"}).replace({"Benign": "ok"})
    path = saved(frame, tmp_path / "a.csv")
    (tmp_path / "map.yaml").write_text("dos: Flood\nWeb Attack - XSS:\n")
    prepared = prepared_from(
        path, label="Verdict", benign="OK", drop="jitter", label_map=tmp_path / "map.yaml"
    )
    assert prepared.classes == ["ok", "Flood"] and "jitter" not in prepared.encoder.names_
    with pytest.raises(SettingsError, match="did you mean 'jitter'"):
        prepared_from(path, label="verdict", drop="jiter")


def test_many_categories_make_few_features(tmp_path):
    frame = own_flows(4000).assign(service=[f"s{at % 1000}" for at in range(4000)])
    assert prepared_from(saved(frame, tmp_path / "a.csv")).report["features"] == 5 + 100


def test_equal_rows_count_once_and_stay_on_one_side(tmp_path):
    frame = pd.concat([FRAME, FRAME[:100], FRAME[:100].assign(label="Other")]).assign(
        uid=range(600)
    )
    prepared = prepared_from(saved(frame, tmp_path / "a.csv"))
    parts = [prepared.train, prepared.val, prepared.test]
    seen = [set(map(tuple, frame[FEATURES].iloc[part.rows].to_numpy())) for part in parts]
    assert sum(map(len, seen)) == len(set.union(*seen)) == 400
    assert sum(len(part.rows) for part in parts) == 500
    assert sum(part.counts.sum() for part in parts) == 600
    assert prepared.report["dropped_rows"] == {"duplicate": 100}
    assert prepared.report["conflicting_rows"] == 200
    assert (
        prepared_from(tmp_path / "a.csv", keep_duplicates=True).report["overlap_with_train"]["test"]
        > 0
    )


@given(st.lists(st.integers(1, 200), min_size=2, max_size=6), st.integers(0, 99), st.integers(2, 6))
def test_random_folds_are_stratified_and_test_each_row_once(sizes, seed, folds):
    y = np.repeat(np.arange(len(sizes)), sizes)
    parts = np.array(
        [split.at_random(y, np.arange(len(y)), seed, True, k, folds) for k in range(folds)]
    )
    np.testing.assert_array_equal((parts == split.TEST).sum(axis=0), np.array(sizes)[y] > 1)
    for number, size in enumerate(sizes):
        assert (parts[:, y == number] == split.TRAIN).any(axis=1).all()
        assert np.abs((parts[:, y == number] == split.TEST).sum(axis=1) - size / folds).max() <= 1


def test_test_rows_do_not_reach_the_encoder_or_the_balancing(tmp_path):
    train = saved(FRAME, tmp_path / "train.csv")
    wild = own_flows(100, seed=1).assign(bytes=1e12, proto="sctp")
    wild.loc[:19, "jitter"] = np.nan
    one, other = (
        prepared_from(train, test_data=saved(frame, tmp_path / "test.csv"), balance="smote")
        for frame in (own_flows(100, seed=1), wild)
    )
    np.testing.assert_array_equal(
        one.features(one.balanced.rows), other.features(other.balanced.rows)
    )
    assert one.validation_digest == other.validation_digest


@pytest.mark.parametrize(
    "spelling", ["%Y-%m-%d %H:%M:%S", "%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M %p", "%d %b %Y %H:%M", "%s"]
)
def test_split_by_time(spelling, tmp_path):
    times = pd.Series(pd.date_range("2024-03-05", periods=400, freq="2h")).sample(
        frac=1, random_state=0
    )
    frame = FRAME.assign(Timestamp=[time.strftime(spelling) for time in times])
    prepared = prepared_from(saved(frame, tmp_path / "a.csv"), split="time")
    ranks = [
        sorted(times.index[part.rows]) for part in (prepared.train, prepared.val, prepared.test)
    ]
    assert ranks == [list(range(288)), list(range(288, 320)), list(range(320, 400))]


def test_ambiguous_dates_need_a_format(tmp_path):
    path = saved(
        FRAME.assign(ts=np.resize(["01/02/2024", "02/01/2024", "03/01/2024", "04/01/2024"], 400)),
        tmp_path / "a.csv",
    )
    with pytest.raises(DataError, match="'01/02/2024' may be day-first or month-first"):
        prepared_from(path, split="time")
    assert set(prepared_from(path, split="time", time_format="%d/%m/%Y").test.rows % 4) == {0}


def test_split_by_file(tmp_path):
    for day in (1, 2, 3, 10):
        saved(own_flows(100, day), tmp_path / f"day{day}.csv")
    assert prepared_from(tmp_path, split="file").report["files"] == {
        "train": ["day1.csv", "day2.csv"],
        "val": ["day3.csv"],
        "test": ["day10.csv"],
    }
    assert prepared_from(tmp_path, split="file", test_data=tmp_path / "day1.csv").report[
        "files"
    ] == {
        "train": ["day2.csv", "day3.csv"],
        "val": ["day10.csv"],
        "test": ["day1.csv"],
    }


def test_holdout_moves_an_attack_to_the_test_part(tmp_path):
    report = prepared_from(saved(FRAME, tmp_path / "a.csv"), holdout="dos").report
    counts = {part: found["DoS"] for part, found in report["class_counts"].items()}
    assert counts == {"train": 0, "balanced": 0, "val": 0, "test": (FRAME["label"] == "DoS").sum()}
    assert report["untrained_classes"] == ["DoS"]


def test_only_the_paper_drops_infinite_rows(tmp_path):
    path = saved(
        FRAME.assign(jitter=FRAME["jitter"].mask(FRAME.index < 7, np.inf)), tmp_path / "a.csv"
    )
    assert prepared_from(path).report["dropped_rows"] == {}
    assert prepared_from(path, recipe="paper", balance="none").report["dropped_rows"] == {
        "missing or infinite value": 7
    }


def test_encoder_by_hand():
    columns = [Column("n", "n"), Column("p", "p", {"udp": 0, "tcp": 1, "new": 2})]
    train = Flows(np.float32([[0, 0], [4, 1], [np.nan, 1]]), columns)
    unseen = Flows(np.float32([[1, 1], [np.inf, 2], [np.nan, 0]]), columns)
    encoder = Encoder(scaling="minmax").fit([train])
    assert encoder.features_ == ["n", "n missing", "p=tcp", "p=udp"]
    assert encoder.transform(unseen).tolist() == [[0.25, 0, 1, 0], [1, 0, 0, 0], [0, 1, 0, 1]]
    assert Encoder(encoding="ordinal").fit([train]).transform(unseen)[:, 2].tolist() == [0, -1, 1]
    logs = np.log1p([0, 4, 0])
    np.testing.assert_allclose(
        Encoder().fit([train]).transform(train)[:, 0], (logs - logs.mean()) / logs.std(), rtol=1e-5
    )


@given(
    arrays(np.float32, (12, 3), elements=st.floats(width=32)), st.sampled_from(["log", "minmax"])
)
def test_encoded_values_are_finite_whatever_comes_in(values, scaling):
    columns = [Column(name, name) for name in "abc"]
    encoder = Encoder(scaling=scaling).fit(
        [Flows(values[:3], columns), Flows(values[3:6], columns)]
    )
    assert np.isfinite(encoder.transform(Flows(values, columns))).all()


@pytest.mark.parametrize(
    ("method", "sizes"),
    [
        ("none", [100, 1, 2, 5]),
        ("oversample", [100, 3, 5, 10]),
        ("undersample", [5, 1, 2, 5]),
        ("smote", [100] * 4),
        ("smote-enn", [100] * 4),
    ],
)
def test_balancing_tiny_classes(method, sizes):
    y = np.repeat(np.arange(4), [100, 1, 2, 5])
    X = (RNG.normal(size=(len(y), 3)) + 50 * y[:, None]).astype(np.float32)
    found = balance(y, X.__getitem__, method, 10**6, 0)
    assert np.bincount(found.y).tolist() == sizes
    rows = np.concatenate([X, found.synthetic])[found.positions]
    np.testing.assert_array_equal(np.rint(rows[:, 0] / 50), found.y)
    assert len(balance(y, X.__getitem__, method, 30, 0).y) <= len(y) + 30


def test_enn_keeps_the_rows_that_imbalanced_learn_keeps():
    X, y = RNG.normal(size=(1500, 20)), RNG.choice(3, 1500)
    X[:, 0] += 3 * y
    plain = EditedNearestNeighbours(sampling_strategy="all")
    plain.fit_resample(X, y)
    assert 100 < len(plain.sample_indices_) < 1400
    np.testing.assert_array_equal(edited_neighbours(X, y), np.sort(plain.sample_indices_))


def test_identifiers_are_judged_on_all_files(tmp_path):
    scan = own_flows(100).assign(dport=np.arange(100), peer="", tag="lab")
    saved(scan, tmp_path / "1.csv")
    saved(FRAME.assign(dport=80, peer="10.0.0.7", tag="site"), tmp_path / "2.csv")
    assert prepared_from(tmp_path).report["left_out_columns"] == {"peer": "address"}


def test_a_test_file_that_is_written_otherwise(tmp_path):
    train = saved(FRAME, tmp_path / "train.csv")
    flagged = saved(FRAME.assign(label=ATTACK.astype(int)), tmp_path / "flagged.csv")
    counts = prepared_from(train, test_data=flagged, task="binary").report["class_counts"]["test"]
    assert counts == {"Benign": (~ATTACK).sum(), "Attack": ATTACK.sum()}
    with pytest.raises(DataError, match="'jitter' holds words where training has numbers"):
        prepared_from(train, test_data=saved(FRAME.assign(jitter="low"), tmp_path / "words.csv"))


def test_a_blank_time_column(tmp_path):
    with pytest.raises(DataError, match="time column is blank"):
        prepared_from(saved(FRAME.assign(ts=""), tmp_path / "a.csv"), split="time")
