"""Files as people really save them give the clean file's table, or one clear line."""

import gzip
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import own_flows, prepared_from, saved
from hypothesis import given, settings
from hypothesis import strategies as st

from ids_mlflow.datasets import demo
from ids_mlflow.datasets.source import locate
from ids_mlflow.errors import DataError
from ids_mlflow.preprocessing.building import Reading, load_table
from ids_mlflow.readers import files, limits
from ids_mlflow.schema.reading import read_chunks

FRAME = own_flows()
CLEAN = FRAME.to_csv(index=False)
HEADER, *LINES = CLEAN.splitlines()


def joined(*lines):
    return "\n".join(lines) + "\n"


def table_of(path, **reading):
    return load_table(locate(data=str(path)), Reading(**reading))


def content(table):
    """What a table means, whatever numbers it has given to words."""
    columns = {}
    for column, values in zip(table.columns, table.values.T, strict=True):
        words = column.vocabulary and list(column.vocabulary)
        columns[column.key] = [words[int(v)] for v in values] if words else values
    return pd.DataFrame(columns).assign(label=[table.labels[at].lower() for at in table.label])


EXPECTED = FRAME[["bytes", "duration", "jitter", "proto", "label"]].astype(
    dict.fromkeys(["bytes", "duration", "jitter"], "float32")
)
EXPECTED["label"] = EXPECTED["label"].str.lower()

MESS = {
    "clean": CLEAN,
    "bom": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final line end": CLEAN.rstrip(),
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": FRAME.to_csv(index=False, sep=";", decimal=","),
    "all quoted": FRAME.to_csv(index=False, quoting=1),
    "padded": CLEAN.replace(",", " , "),
    "upper case": CLEAN.upper(),
    "one label and one category respelt": CLEAN.replace("Benign", "BENIGN.", 1).replace(
        "tcp", "TCP.", 1
    ),
    "blank rows": joined(HEADER, "", *LINES[:5], "  ", ",,,,", *LINES[5:], ",,,,", ""),
    "title": joined("Flows of March, site 2", "", HEADER, *LINES),
    "padded title": joined("Flows,2024,,,", ",,,,", HEADER, *LINES),
    "excel's separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "units row": joined(HEADER, "s,B,ms,-,-", *LINES),
    "repeated header": joined(
        HEADER, *LINES[:9], HEADER, *LINES[9:50], HEADER.upper(), *LINES[50:]
    ),
    "duplicate column": pd.concat([FRAME, FRAME["bytes"]], axis=1).to_csv(index=False),
    "reversed columns": FRAME.iloc[:, ::-1].to_csv(index=False),
    "index column": FRAME.to_csv(),
    "empty last column": CLEAN.replace("\n", ",\n"),
    "rows end in a separator": joined(HEADER, *(f"{line}," for line in LINES)),
    "replacement character": CLEAN.replace(" - ", " \ufffd "),
    "byte 0x96": CLEAN.encode().replace(b" - ", b" \x96 "),
    "line break in a quoted cell": FRAME.assign(flow_id="a\nb").to_csv(index=False),
}


@pytest.mark.parametrize("block_bytes", [997, files.BLOCK_BYTES])
@pytest.mark.parametrize("name", MESS)
def test_mess_gives_the_clean_table(name, block_bytes, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "BLOCK_BYTES", block_bytes)
    path, text = tmp_path / f"{block_bytes}.csv", MESS[name]
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    pd.testing.assert_frame_equal(content(table_of(path)), EXPECTED)


def test_containers_and_several_files(tmp_path):
    (tmp_path / "days").mkdir()
    saved(FRAME[:100], tmp_path / "days/day2.csv.gz")
    FRAME[100:].iloc[:, ::-1].to_parquet(tmp_path / "days/day10.parquet")
    (tmp_path / "days/README.txt").write_text("About these flows")
    with zipfile.ZipFile(tmp_path / "all.ZIP", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("x/flows.tsv", MESS["tabs"])
        archive.writestr("__MACOSX/x/._flows.tsv", "junk")
    for where in ("days", "days/day*", "all.ZIP"):
        pd.testing.assert_frame_equal(content(table_of(tmp_path / where)), EXPECTED)


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("Infinity", np.inf),
        ("-inf", -np.inf),
        ("NaN", np.nan),
        ("", np.nan),
        ("oops", np.nan),
        ("0x1F", 31),
        ("\u22125", -5),
    ],
)
def test_one_odd_cell_leaves_a_column_numeric(cell, value, tmp_path):
    frame = FRAME.astype({"bytes": object})
    frame.loc[0, "bytes"] = cell
    table = table_of(saved(frame, tmp_path / "a.csv"))
    np.testing.assert_array_equal(content(table)["bytes"], [value, *FRAME["bytes"][1:]])
    assert table.stray_words == ({"bytes": 1} if cell == "oops" else {})


def test_a_stray_word_before_any_number_does_not_make_categories(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "BLOCK_BYTES", 997)
    frame = FRAME.astype({"bytes": object})
    frame.loc[:99, "bytes"] = ["pending", *[""] * 99]
    table = table_of(saved(frame, tmp_path / "a.csv"))
    np.testing.assert_array_equal(content(table)["bytes"], [*[np.nan] * 100, *FRAME["bytes"][100:]])


@given(st.lists(st.floats(width=32), min_size=2, max_size=30))
def test_any_numbers_read_back_exactly(tmp_path_factory, numbers):
    frame = pd.DataFrame({"bytes": numbers, "packets": 1, "label": "Benign"})
    table = table_of(saved(frame, tmp_path_factory.mktemp("numbers") / "a.csv"))
    np.testing.assert_array_equal(table.values[:, 0], np.float32(numbers))


def test_skipped_lines_are_counted(tmp_path):
    (tmp_path / "a.csv").write_text(joined(HEADER, *LINES, HEADER, ",,,,", "1,2,3,tcp,"))
    assert prepared_from(tmp_path / "a.csv").report["dropped_rows"] == {
        "repeated header": 1,
        "blank line": 1,
        "no label": 1,
    }


BAD = {
    "": "is empty",
    HEADER: "no rows",
    joined(*LINES): "line 1 holds values",
    CLEAN + "1.5,20": "line 302: the header has 5 cells and this line 2",
    joined(HEADER, LINES[0], LINES[1] + ",9", *LINES): "line 3: .* this line 6",
    FRAME.drop(columns="label").to_csv(index=False): "no label column",
    FRAME.assign(label="Benign").to_csv(index=False): "every row has the label 'Benign'",
    CLEAN.replace("Benign", "fine"): "benign=LABEL",
    joined(HEADER, *LINES[:12]): "too few distinct rows",
    joined(HEADER, *LINES, '1,"1,250",3,tcp,DoS'): "row 301, column 'bytes': '1,250' is ambiguous",
    CLEAN.replace("jitter", "Bytes"): "two columns are named 'Bytes'",
    CLEAN + MESS["reversed columns"]: "another column order",
    joined(HEADER, *LINES, '1,2,3,"a,DoS', *LINES[:9], '1,2,3,"b,DoS'): "line 302: a stray quote",
    joined(HEADER, *LINES[:50], '1,2,3,a,"DoS', *LINES): "line 52: a stray quote",
    joined(HEADER, *LINES, '1,2,3,a,"DoS', *LINES[:9], '1,2,3,a,DoS"'): "302: a stray quote is",
    CLEAN + '1,2,3,a,"Do': "302: a stray quote is not",
    joined(HEADER, LINES[0] + ",9", *LINES): "line 2: .* this line 6",
    "0,0\n" + demo.generate(9).to_csv(index=False, header=False): "line 1: .* this line 2",
    MESS["decimal commas"] + "1;1.250;3;tcp;DoS": "line 302: '1.250' in column 'bytes' is ambig",
    CLEAN.encode("utf-16"): "not UTF-8",
    joined(",".join(f"c{at}" for at in range(2001)), ",".join("1" * 2001)): "2,001 columns",
    CLEAN + joined(*(f"1,2,3,tcp,c{at}" for at in range(501))): "over 500 different labels",
    CLEAN + joined(*(f"1,2,3,tcp,c{at}" for at in range(5001))): "over 5,000 different labels",
}


@pytest.mark.parametrize(("text", "message"), BAD.items(), ids=list(BAD.values()))
def test_bad_files_name_the_cause(text, message, tmp_path):
    (tmp_path / "a.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    with pytest.raises(DataError, match=message) as error:
        prepared_from(tmp_path / "a.csv")
    assert "\n" not in str(error.value)


# Each line with the cells that it gives; None for a broken one, and nothing for one that is no row.
KINDS = {
    "1,2,x": [["1", "2", "x"]],
    '1,"2,5","a ""b"" c"': [["1", "2,5", 'a "b" c']],
    '1,2,5" disk': [["1", "2", '5" disk']],
    '1,2,"x\n\ny"': [["1", "2", "x\n\ny"]],
    '"x\ny",2,3': [["x\ny", "2", "3"]],
    ",,": [[None] * 3],
    '1,2,"x': [None],
    '1,"2,x': [None],
    '"1,2,x': [None],
    "1,2": [None],
    "1,2,3,4": [None],
    "": [],
    '# a note,"x': [],
    "a,b,c": [],
}


@settings(max_examples=150)
@given(
    st.lists(st.sampled_from([*KINDS]), max_size=12),
    st.integers(1, 60),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.booleans(),
)
def test_each_line_gets_its_row_wherever_blocks_end(kinds, size, end, final):
    head = "a,b,c\n" + "1,2,x\n" * 20
    text = (head + "\n".join(kinds) + "\n" * final).replace("\n", end).encode()
    blocks = [text[:140], *(text[at : at + size] for at in range(140, len(text), size))]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(files.FlowFile, "blocks", lambda _: iter(blocks))
        chunks = [*read_chunks(files.FlowFile(Path("a.csv")), keep_blank=True)]
    found = [
        chunk.faults[at].partition(":")[0]
        if at in chunk.faults
        else [array[at].as_py() for array in chunk.cells.values()]
        for chunk in chunks
        for at in range(len(chunk))
    ]
    expected, line = [], 22
    for kind in kinds:
        expected += [cells or f"line {line}" for cells in KINDS[kind]]
        line += kind.count("\n") + 1
    assert found[20:] == expected
    assert [row for chunk in chunks for row in chunk.rows] == [*range(1, len(found) + 1)]


@pytest.mark.parametrize("name", ["a.csv.gz", "a.zip", "a.parquet"])
def test_truncated_containers(name, tmp_path):
    path = tmp_path / name
    FRAME.to_parquet(path) if "parquet" in name else saved(FRAME, path)
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(DataError, match="truncated"):
        table_of(path)


def test_limits_on_line_length_and_unpacked_size(tmp_path, monkeypatch):
    (tmp_path / "a.csv").write_text(CLEAN + "x" * (limits.MAX_LINE_BYTES + 1))
    with pytest.raises(DataError, match="longer than 16 MB"):
        table_of(tmp_path / "a.csv")
    monkeypatch.setattr(limits, "PACKING_RATIO_FROM_BYTES", 1 << 20)
    (tmp_path / "a.csv.gz").write_bytes(
        gzip.compress(joined(HEADER, *["1,1,1,1,1"] * 500_000).encode())
    )
    with pytest.raises(DataError, match="unpacks to more than"):
        table_of(tmp_path / "a.csv.gz")


def test_max_rows_keeps_rare_labels(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "BLOCK_BYTES", 9973)
    frame = own_flows(5000)
    frame.loc[[17, 4321], "label"] = "Rare"
    table = table_of(saved(frame, tmp_path / "a.csv"), max_rows=200)
    sample = content(table)
    assert len(sample) == 200 and table.skipped == {"not sampled (max_rows)": 4800}
    assert table.row[sample["label"] == "rare"].tolist() == [18, 4322]
    assert 0.5 < (sample["label"] == "benign").mean() < 0.7
    np.testing.assert_array_equal(sample["bytes"], frame["bytes"][table.row - 1])


def test_first_rows_without_numbers_are_rows(tmp_path):
    (tmp_path / "a.csv").write_text(joined(HEADER, "-,-,-,a,DoS", "NaN,inf,NaN,b,DoS", *LINES))
    assert len(table_of(tmp_path / "a.csv")) == 302


@pytest.mark.parametrize("ending", [",", ",20", ",20,"])
def test_kdd_rows_without_a_header(ending, tmp_path):
    rows = demo.generate(9).to_csv(index=False, header=False).splitlines()
    (tmp_path / "a.txt").write_text(joined(*(row + ending for row in rows)))
    assert table_of(tmp_path / "a.txt").layout.name == "kdd"
