"""No flow is lost, none is benign by accident, and each gets one answer however it arrives."""

import gzip
import io
import json
import os
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import requests
from helpers import BIN, TREES, background, free_port, own_flows, prepared_from, saved, wait_for
from mlflow.exceptions import MlflowException
from mlflow.pyfunc.scoring_server import invocations

import ids_mlflow
from ids_mlflow._utils.output import table_writer
from ids_mlflow.errors import DataError, SettingsError
from ids_mlflow.preprocessing.encode import Encoder
from ids_mlflow.preprocessing.table import Column, Flows
from ids_mlflow.readers import files
from ids_mlflow.readers.words import spelling_of
from ids_mlflow.schema.cells import Numbers, as_rows

DETAILS = {"details": True}


@pytest.fixture(scope="module")
def model(trained):
    return mlflow.pyfunc.load_model(trained.model_uri)


@pytest.fixture(scope="module")
def frame(flows):
    return pd.read_csv(flows / "test.csv").drop(columns="label")


@pytest.fixture(scope="module")
def spoilt(frame):
    """Flows 1 to 4 cannot be scored; 5 lacks little."""
    spoilt = frame[:40].astype(object)
    spoilt.iloc[1, 4:] = None
    spoilt.iloc[2] = None
    spoilt.loc[3, "src_bytes"], spoilt.loc[4, "duration"] = "1,250", "slow"
    spoilt.loc[5, ["hot", "count"]] = None
    return spoilt


@pytest.fixture
def predict(trained, experiment):
    return lambda data, output="out.csv", **more: (
        ids_mlflow.predict(model=trained.model_uri, data=data, output=output, **more).metrics
    )


def same(one, other):
    assert one["prediction"].tolist() == other["prediction"].tolist()
    scores = (said["attack_score"].astype(float) for said in (one, other))
    np.testing.assert_allclose(*scores, atol=1e-4)


def served(model, request):
    """MLflow's own handling of a request, read as strict JSON."""
    kind = "text/csv" if isinstance(request, str) else "application/json"
    body = request if isinstance(request, str) else json.dumps(request)
    answer = json.loads(invocations(body, kind, model, None).response, parse_constant=pytest.fail)
    return answer["predictions"]


def test_a_doubtful_flow_is_unscored_alone_in_a_batch_and_in_a_file(
    model, frame, spoilt, predict, capsys
):
    said = model.predict(spoilt, params={"explain": True})
    assert said["note"][:6].tolist() == [
        "",
        "missing values: src_bytes, dst_bytes, land and 34 more",
        "missing values: duration, protocol_type, service and 38 more",
        "not a number: src_bytes",
        "not a number: duration",
        "",
    ]
    assert np.flatnonzero(said["prediction"] == "Unscored").tolist() == [1, 2, 3, 4]
    assert said["attack_score"][1:5].isna().all() and (said["explanation"][1:5] == "").all()
    same(said[6:], model.predict(frame[6:40], params=DETAILS))
    same(pd.concat(model.predict(spoilt[at : at + 1], DETAILS) for at in range(7)), said[:7])
    assert set(model.predict(frame.assign(duration="slow"))) == {"Unscored"}

    metrics = predict(saved(spoilt, "a.csv"))
    same(pd.read_csv("out.csv"), said)
    flagged = (~said["prediction"].isin(["Normal", "Unscored"])).sum()
    expected = {
        "rows/scored": 36,
        "rows/unscored": 4,
        "unscored/missing values": 1,
        "unscored/blank line": 1,
        "unscored/not a number": 2,
        "missing/hot": 1,
        "missing_value_share": 1 / 36,
        "flagged_share": flagged / 36,
    }
    assert {name: metrics[name] for name in expected} == expected
    printed = capsys.readouterr().out
    assert "Scored 36 of 40 flows" in printed and "Unscored: 2, first row 4 of a.csv" in printed
    assert "With a missing value: 2.78% (1 in hot, 1 in count)" in printed


def test_requests(model, frame, spoilt):
    expected = model.predict(spoilt).tolist()
    assert served(model, {"dataframe_records": [{}]}) == ["Unscored"]
    assert served(model, spoilt.to_csv(index=False)) == expected
    assert served(model, frame[:2].to_csv(index=False)[:-60])[1] == "Unscored"
    records = [{k: v for k, v in r.items() if v is not None} for r in spoilt.to_dict("records")]
    assert records[2] == {}
    answers = served(model, {"dataframe_records": records, "params": DETAILS})
    assert [answer["prediction"] for answer in answers] == expected
    assert answers[1]["attack_score"] is None and answers[0]["attack_score"] >= 0
    assert served(model, {"inputs": records}) == expected
    for alone in ({"inputs": {}}, {"inputs": [{}]}, {"dataframe_records": records[1:2]}):
        assert served(model, alone) == ["Unscored"]
    with pytest.raises(MlflowException, match="lacks the columns src_bytes"):
        served(model, frame.drop(columns="src_bytes").to_csv(index=False))


@pytest.mark.slow
def test_a_real_server(trained, model, spoilt):
    port = free_port()
    options = ["--env-manager", "local", "--host", "127.0.0.1", "--port", port]
    with background(BIN / "mlflow", "models", "serve", "-m", trained.model_uri, *options):
        url = f"http://127.0.0.1:{port}"
        wait_for(lambda: requests.get(f"{url}/ping").ok)
        text = spoilt.to_csv(index=False)
        names = requests.post(f"{url}/invocations", text, headers={"Content-Type": "text/csv"})
        request = {"dataframe_records": spoilt.to_dict("records"), "params": DETAILS}
        details = requests.post(f"{url}/invocations", json=request)
    assert names.json()["predictions"] == model.predict(spoilt).tolist()
    said = pd.DataFrame(details.json(parse_constant=pytest.fail)["predictions"])
    same(said, model.predict(spoilt, DETAILS))


def flows_of(rows):
    columns = [Numbers.of(pa.array(cells, pa.string())) for cells in zip(*rows, strict=True)]
    return Flows(as_rows(columns), [Column(f"c{at}", f"c{at}") for at in range(len(columns))])


def test_what_a_flow_may_lack_follows_from_training():
    def row(*blank):
        return [None if at in blank else "1" for at in range(20)]

    def unscored(training, *rows):
        encoder = Encoder().fit(flows_of([one]) for one in training)
        assert encoder.unscorable(flows_of(training)).keys() <= {0}
        return [*encoder.unscorable(flows_of(rows))]

    empty = row(*range(20))
    assert unscored([empty, row()], row(0, 1, 2), row(0, 1, 2, 3)) == [1]
    # Ten columns are often blank, as in a Zeek log; the others never.
    assert unscored([empty, row(*range(10))], row(*range(11)), row(10, 11)) == [1]
    # Every column has some blanks.
    assert unscored([empty, *map(row, range(20))], row(*range(4)), row(*range(5))) == [1]
    lone = [row(*range(1, 20)), row(*range(19))] * 2
    assert unscored([empty, *lone], lone[0], empty) == [1]
    word, other, dressed = (["oops", *row()[1:]], [*row()[1:], "oops"], ["12 ms", *row()[1:]])
    assert unscored([row(), word], word, other, dressed) == [1, 2]


@pytest.mark.parametrize("cell", [np.nan, "oops"])
@pytest.mark.parametrize(
    ("rows", "odd", "lacking", "usual"),
    [
        (300, 1, 18, False),
        (300, 2, 14, False),
        (20_000, 9, 19, False),
        (300, 1, 13, True),
        (3000, 3, 18, True),
        (20_000, 20, 18, True),
    ],
)
def test_only_a_few_nearly_blank_training_rows_are_no_example(rows, odd, lacking, usual, cell):
    def row(blanks):
        return [str(cell)] * blanks + ["1"] * (20 - blanks)

    # In two blocks, as the odd rows have to be counted across them.
    blocks = [row(lacking), *[row(0)] * (rows - odd)], [row(lacking)] * (odd - 1) + [row(0)]
    encoder = Encoder().fit(map(flows_of, blocks))
    unscored = encoder.unscorable(flows_of([row(0), row(10), row(lacking)]))
    assert [*unscored] == ([] if usual else [1, 2])
    assert len(encoder.features_) == 20 + lacking * usual


def test_the_cached_table_tells_words_from_blanks_but_groups_them_together(tmp_path):
    train = own_flows().astype({"bytes": object})
    train.loc[:1] = [[1, cell, 1, "tcp", "DoS"] for cell in ("oops", "")]
    test = own_flows(50, seed=1).astype({"bytes": object, "jitter": object})
    train.loc[2:40, "jitter"] = np.nan
    test.loc[3, "jitter"], test.loc[4, "jitter"] = "oops", ""
    paths = saved(train, tmp_path / "a.csv"), saved(test, tmp_path / "b.csv")
    prepared = prepared_from(paths[0], test_data=paths[1])
    assert prepared.encoder.unscorable(prepared.flows(slice(300, 350))) == {
        3: "not a number: jitter"
    }
    assert prepared.report["dropped_rows"]["duplicate"] == 1
    with pytest.raises(DataError, match="test_data: column 'bytes' holds words"):
        prepared_from(paths[0], test_data=saved(test[:5].assign(bytes="big"), paths[1]))


def test_broken_lines_are_marked_and_the_rest_is_scored(model, frame, predict, monkeypatch):
    monkeypatch.setattr(files, "BLOCK_BYTES", 9973)
    lines = frame[:400].assign(remark="x").to_csv(index=False).splitlines()
    lines[100] = lines[100][:-1] + '"x'
    lines[200] += ",9"
    Path("a.csv").write_text("\n".join(lines)[:-40])
    assert predict("a.csv")["unscored/broken line"] == 3
    out = pd.read_csv("out.csv")
    assert out["row"].tolist() == list(range(1, 401))
    broken = out[out["prediction"] == "Unscored"]
    assert broken["row"].tolist() == [100, 200, 400]
    assert broken["note"][99] == "broken line: line 101, a stray quote is not closed"
    same(out.drop(broken.index), model.predict(frame[:400].drop(broken.index), DETAILS))


def test_a_half_written_gz_is_scored_as_far_as_it_goes(frame, predict):
    cut = gzip.compress(frame.to_csv(index=False).encode())[:-2000]
    Path("a.csv.gz").write_bytes(cut)
    whole = zlib.decompressobj(31).decompress(cut).count(b"\n") - 1
    metrics = predict("a.csv.gz")
    assert (metrics["rows/scored"], metrics["rows/unscored"]) == (whole, 1)
    assert pd.read_csv("out.csv")["note"].iloc[-1].endswith("the file is truncated here")


def test_a_mostly_unscorable_file_is_refused_and_nothing_is_lost(frame, predict):
    Path("in").mkdir()
    saved(frame, "in/b.csv")
    saved(frame[:30].assign(duration=["0"] * 14 + ["2 ms"] * 16), "in/a.csv")
    Path("out.csv").write_text("earlier")
    with pytest.raises(DataError, match=r"a.csv: 16 of 30 .* row 15 .*not a number: duration"):
        predict("in")
    with pytest.raises(SettingsError, match="among the input files"):
        predict("out.csv")
    assert Path("out.csv").read_text() == "earlier" and not list(Path().glob(".out*"))
    # Neither a spreadsheet's padding nor a log that was just begun is such a file.
    Path("in/a.csv").write_text(frame[:5].to_csv(index=False) + ("," * 40 + "\n") * 50)
    Path("in/c.csv").write_text(frame[:1].to_csv(index=False)[:-30])
    assert predict("in")["rows/unscored"] == 51


def test_predict_streams_in_order_with_identifiers_and_drift(model, frame, predict, monkeypatch):
    monkeypatch.setattr(files, "BLOCK_BYTES", 9973)
    frame = frame.assign(**{"Flow ID": ["=cmd()", *(f"00{at}" for at in range(799))]})
    frame.loc[:79, "service"] = "new"
    metrics = predict(saved(frame, "flows.csv.gz"))
    out = pd.read_csv("out.csv", dtype={"Flow ID": str})
    assert list(out) == ["prediction", "attack_score", "note", "file", "row", "Flow ID"]
    assert out["Flow ID"].tolist() == ["'=cmd()", *frame["Flow ID"][1:]]
    same(out, model.predict(frame, params=DETAILS))
    assert metrics["unknown_category_share"] == 0.1
    assert metrics["flagged_share"] == (out["prediction"] != "Normal").mean()


@pytest.mark.parametrize("name", ["o.CSV.GZ", "o.Parquet", "o.jsonl", "o.jsonl.gz"])
def test_every_format_joins_back_to_the_input(name, model, frame, spoilt, predict):
    for folder in ("in/x", "in/y"):
        Path(folder).mkdir(parents=True)
    frame[:9].assign(uid=range(9)).to_parquet("in/a.parquet")
    saved(spoilt.assign(uid="=u", row="r", prediction="p"), "in/x/day.csv")
    saved(frame[:3], "in/y/day.csv")
    predict("in", name)
    content = Path(name).read_bytes()
    stream = io.BytesIO(gzip.decompress(content) if name.lower().endswith("gz") else content)
    read = {"CSV": pd.read_csv, "Parquet": pd.read_parquet}.get(name.split(".")[1])
    out = read(stream) if read else pd.DataFrame(map(json.loads, stream))
    same(out, model.predict(pd.concat([frame[:9], spoilt, frame[:3]]), DETAILS))
    assert out["file"].tolist() == ["a.parquet"] * 9 + ["x/day.csv"] * 40 + ["y/day.csv"] * 3
    assert out["row"].tolist() == [*range(1, 10), *range(1, 41), 1, 2, 3]
    carried = out.loc[9, ["uid", "input_row", "input_prediction"]].tolist()
    assert carried == ["'=u" if "CSV" in name else "=u", "r", "p"]
    assert b"NaN" not in stream.getvalue()


def test_a_table_in_several_pieces_is_written_whole(tmp_path):
    with table_writer(tmp_path / "a.csv") as write:
        write(pa.table({"a": pa.chunked_array([[1], [2]])}))
    assert pd.read_csv(tmp_path / "a.csv")["a"].tolist() == [1, 2]


def write_one(path, fail=False):
    with table_writer(path) as write:
        write(pa.table({"a": [1]}))
        assert not fail


@pytest.mark.parametrize("link", [None, os.symlink, os.link])
def test_the_output_keeps_its_mode_and_links(link, tmp_path):
    real = path = tmp_path / "real.csv"
    real.write_text("earlier and longer")
    real.chmod(0o640)
    if link:
        link(real, path := tmp_path / "link.csv")
    with pytest.raises(AssertionError):
        write_one(path, fail=True)
    assert real.read_text() == "earlier and longer"
    write_one(path)
    assert real.read_text() == '"a"\n1\n' and real.stat().st_mode & 0o777 == 0o640
    assert path.samefile(real) and set(tmp_path.iterdir()) == {real, path}


def test_the_output_may_be_a_pipe(tmp_path, frame, predict, capfd):
    os.mkfifo(pipe := tmp_path / "pipe.parquet")
    with ThreadPoolExecutor() as pool:
        content = pool.submit(pipe.read_bytes)
        write_one(pipe)
    assert pd.read_parquet(io.BytesIO(content.result()))["a"].tolist() == [1] and pipe.is_fifo()
    predict(saved(frame[:7], "a.csv"), "/dev/stdout")
    out, err = capfd.readouterr()
    assert pd.read_csv(io.StringIO(out))["row"].tolist() == [*range(1, 8)] and "Scored 7" in err


@pytest.mark.parametrize("name", ["a.xlsx", "a.json", "absent/a.csv", "."])
def test_an_output_that_cannot_be_written_is_refused(name, tmp_path):
    with pytest.raises(SettingsError, match="output: cannot write"):
        write_one(tmp_path / name)


def test_categories_that_look_like_numbers_survive_pandas(experiment):
    codes = ["01", "47", "1e3", "2.50", "TRUE", "#NA"]
    rng = np.random.default_rng(0)
    train = own_flows(600).assign(bytes=rng.integers(9, size=600), label="Benign")
    train.loc[:179, "label"] = "Attack"
    train["proto"] = [*codes * 30, *rng.choice(["tcp", "udp"], 420)]
    uri = ids_mlflow.train(data=saved(train, "train.csv"), keep="proto", **TREES).model_uri
    model = mlflow.pyfunc.load_model(uri)
    ids_mlflow.predict(model=uri, data=saved(train[:6], "a.csv"), output="out.csv")
    expected = pd.read_csv("out.csv")
    assert set(expected["prediction"]) == {"Attack"}
    # What pandas makes of a cell depends on the others in its column.
    for rows in ([0], [1], [4], [0, 1, 5], [1, 2, 3], [4, 5]):
        text = train.loc[rows].to_csv(index=False)
        parsed = pd.read_csv(io.StringIO(text))
        parquet = pd.read_parquet(io.BytesIO(parsed.to_parquet()))
        for frame in (parsed, parsed.astype(object), parsed.convert_dtypes(), parquet):
            same(model.predict(frame, DETAILS), expected.loc[rows])
        assert served(model, text) == ["Attack"] * len(rows)


def test_an_older_models_spellings_come_first():
    spell = spelling_of(("", "01", "1.0", "47.0", "tcp"))
    cells = ["01", "1.0", "1", "47", "TCP", "08", "n/a"]
    assert [*map(spell, cells)] == ["01", "1.0", "01", "47.0", "tcp", "8", ""]


def test_evaluate_lists_the_wrong_rows_with_their_own_cells(trained, flows, experiment):
    result = ids_mlflow.evaluate(model=trained.model_uri, data=flows / "test.csv")
    path = mlflow.artifacts.download_artifacts(f"runs:/{result.run_id}/test/errors.csv")
    errors, given = pd.read_csv(path), pd.read_csv(flows / "test.csv")
    assert len(errors) == round(len(given) * (1 - result.metrics["test_accuracy"])) > 0
    assert errors["service"].tolist() == given["service"][errors["row"] - 1].tolist()
