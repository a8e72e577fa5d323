"""Each format gives the cells that were written, or one clear line."""

import bz2
import gzip
import io
import json
import lzma
import sys
import tarfile
import zipfile
from collections import Counter

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyarrow import parquet

from ids_mlflow.errors import DataError
from ids_mlflow.readers import files, json_lines, limits
from ids_mlflow.readers.chunk import Dialect
from ids_mlflow.readers.files import FlowFile, find_paths, flow_files, skipped_files, told_apart
from ids_mlflow.readers.frame import frame_columns
from ids_mlflow.readers.reading import read_file

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

ROWS = [{"port": str(at), "secs": f"{at}.5", "proto": "tcp"} for at in range(1, 31)]
CSV = "port,secs,proto\n" + "".join(",".join(row.values()) + "\n" for row in ROWS)
BODY = CSV.partition("\n")[2]
PACKERS = {"gz": gzip, "bz2": bz2, "xz": lzma, "zst": zstd}


class Read:
    """A file's rows as dicts of the cells that are set, as text; a broken line as its fault."""

    def __init__(self, path, dialect=Dialect()):
        self.chunks = [*read_file(FlowFile(path), dialect)]
        self.rows = [row for chunk in self.chunks for row in rows_of(chunk)]
        self.numbers = [number for chunk in self.chunks for number in chunk.rows]
        self.skipped = sum((chunk.skipped for chunk in self.chunks), Counter())


def records_of(names, arrays, count):
    columns = [array.cast(pa.string()).to_pylist() for array in arrays]
    return [
        {n: c[at] for n, c in zip(names, columns, strict=True) if c[at] is not None}
        for at in range(count)
    ]


def rows_of(chunk):
    records = records_of(chunk.names.values(), chunk.cells.values(), len(chunk))
    return [chunk.faults.get(at, record) for at, record in enumerate(records)]


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@pytest.fixture
def read(tmp_path):
    return lambda content, name="a.log", **stated: Read(
        write(tmp_path / name, content), Dialect(**stated)
    )


@pytest.fixture(params=[200, files.BLOCK_BYTES])
def any_blocks(request, monkeypatch):
    monkeypatch.setattr(files, "BLOCK_BYTES", request.param)


def jsonl(*records):
    return "".join((r if isinstance(r, str) else json.dumps(r)) + "\n" for r in records)


def as_parquet(table):
    parquet.write_table(pa.table(table), stream := io.BytesIO())
    return stream.getvalue()


DIALECTS = {
    "commas": (CSV, Dialect(",", ".", True)),
    "decimal commas": (CSV.replace(",", ";").replace(".", ","), Dialect(";", ",", True)),
    "spaces": (CSV.replace(",", " "), Dialect(" ", ".", True)),
    "aligned": (
        "".join("{:>6}  {:<7}{:5}\n".format(*line.split(",")) for line in CSV.splitlines()),
        Dialect(" ", ".", True),
    ),
    "w3c": ("#Version: 1.5\n#Fields: " + CSV.replace(",", " "), Dialect(" ", ".", True)),
    "a remark": ("# made by a probe\n" + CSV.replace(",", " "), Dialect(" ", ".", True)),
    "no header": (BODY.replace(",", "\t"), Dialect("\t", ".", False)),
}


@pytest.mark.parametrize(("text", "dialect"), DIALECTS.values(), ids=DIALECTS)
def test_the_dialect_is_found_and_may_be_stated(text, dialect, read, any_blocks):
    found = read(text)
    assert {chunk.dialect for chunk in found.chunks} == {dialect}
    assert [[*row.values()] for row in found.rows] == [[*row.values()] for row in ROWS]
    assert [*found.rows[0]] == ([*ROWS[0]] if dialect.header else ["0", "1", "2"])
    assert read(text, **vars(dialect)).rows == found.rows


def test_a_stated_dialect_overrules_the_found_one(read):
    assert read(CSV.replace(",", ":"), separator=":").rows == ROWS
    assert read(CSV, header=False).rows[0] == {"0": "port", "1": "secs", "2": "proto"}
    assert read(BODY, header=True).rows[0] == {"1": "2", "1.5": "2.5", "tcp": "tcp"}
    assert read('a,b\n"1,250",2\n', decimal=",").rows == [{"a": "1.250", "b": "2"}]
    ports = "ports\tsecs\n22,80\t1.5\n"
    assert read(ports, decimal=".").rows == [{"ports": "22,80", "secs": "1.5"}]


def test_spaces_within_cells_and_empty_cells_between_spaces(read):
    assert read('a  b c\n1   "x  y" 2\n').rows == [{"a": "1", "b": "x  y", "c": "2"}]
    assert read("a b c\n1 2 3\n4  6\n").rows[1] == {"a": "4", "c": "6"}
    shifted = read("port time bytes\n" + "80 2024-01-31 10:00:00 5\n" * 9)
    assert shifted.rows[0] == "line 2: the header has 3 cells and this line 4"


REFUSED = [
    (CSV, {"separator": ";"}, "separator ';' does not fit its lines; ',' does"),
    (DIALECTS["decimal commas"][0], {"separator": ","}, "separator ',' does not fit"),
    (DIALECTS["decimal commas"][0], {"decimal": "."}, "does not fit numbers like 1,5"),
    (CSV, {"decimal": ","}, "does not fit numbers like 1.5"),
    (CSV, {"separator": "::"}, "one ASCII character"),
    ("These flows were made\nin 2017 by us\nand are free\nto use\n", {}, "not a table"),
    (json.dumps(ROWS), {}, "jq -c"),
    (json.dumps(ROWS, indent=1), {}, "jq -c"),
    (json.dumps(ROWS[0], indent=1), {}, "jq -c"),
    (pd.DataFrame(ROWS).to_json(), {}, "lines=True"),
    (jsonl(*({f"c{at}": 1} for at in range(2001))), {}, "2,001 columns"),
    ("#separator \\x09\n1\t2\n", {}, "without its #fields"),
    ("@relation r\n@attribute a real\n@data\n{0 1}\n", {}, "sparse ARFF"),
    ('<?xml version="1.0"?><!DOCTYPE r [<!ENTITY e "x">]><r/>', {}, "not expanded"),
    ('<?xml version="1.0" encoding="hex"?><r/>', {}, "broken XML"),
    (tarfile.TarInfo("a.csv").tobuf() + CSV.encode(), {}, "tar archive; unpack"),
]


@pytest.mark.parametrize(("text", "stated", "message"), REFUSED, ids=[r[2] for r in REFUSED])
def test_refusals_name_the_cause(text, stated, message, read):
    with pytest.raises(DataError, match=message):
        read(text, **stated)


def test_rows_that_are_commented_out_are_counted(read, any_blocks):
    found = read(CSV.replace("\n1,", "\n#1,").replace("\n29,", "\n# 29,") + "# the end\n")
    assert found.rows == ROWS[1:28] + ROWS[29:] and found.skipped == {"comment line": 3}
    assert read("#0,0.5,udp\n" + BODY).skipped == {"comment line": 1}
    assert read("#0,0.5,udp\n" + CSV).rows == ROWS


def test_cells_that_only_look_like_comments(read):
    kept = read(CSV + '#N/A,1,tcp\n"#7",1,tcp\n').rows[30:]
    assert [row["port"] for row in kept] == ["#N/A", "#7"]
    assert len(read(CSV.replace("\n", "\n#")[:-1]).rows) == 30
    assert read("#" + CSV).rows[0] == {"#port": "1", "secs": "1.5", "proto": "tcp"}


@pytest.mark.parametrize("width", [4, 6, 9])
def test_nfdump_exports_with_their_summaries(width, read, monkeypatch):
    head, row = ",".join("abcdefghi"[:width]) + "\n", ",".join("7" * width) + "\n"
    summary = "Summary\nflows,bytes,packets,avg_bps,avg_pps,avg_bpp\n2,72,2,35,0,36\n"
    text = head + row * 9 + summary + head + "No matching flows\n" + summary + head + row + summary
    for size in (*range(80, len(text), 7), len(text)):
        monkeypatch.setattr(files, "BLOCK_BYTES", size)
        found = read(text)
        assert found.rows == [dict.fromkeys("abcdefghi"[:width], "7")] * 10
        assert found.skipped == {"summary line": 10, "repeated header": 2}
    resaved = "".join(f'"{line}"\n' for line in text.replace(",", '","').splitlines()[:13])
    assert read(resaved).skipped == {"summary line": 3}
    assert read(head + "No matching flows\n" + summary).rows == []


@pytest.mark.parametrize("suffix", PACKERS)
def test_packed_files(suffix, read, tmp_path, monkeypatch):
    pack = PACKERS[suffix].compress
    two_streams = pack(CSV.encode()) + pack(BODY.encode())
    assert read(two_streams, f"a.csv.{suffix}").rows == ROWS * 2
    assert find_paths(str(tmp_path)) == [tmp_path / f"a.csv.{suffix}"]
    cut = read(two_streams[:-30]).rows
    assert cut[:-1] == (ROWS * 2)[: len(cut) - 1] and "truncated here" in cut[-1]
    with pytest.raises(DataError, match=r"damaged|cannot be read"):
        read(two_streams[:20] + bytes(9) + two_streams[29:])
    monkeypatch.setattr(limits, "PACKING_RATIO_FROM_BYTES", 1 << 16)
    with pytest.raises(DataError, match="unpacks to more than"):
        read(pack(b"a,b\n" + b"1,1\n" * 150_000))


def zeek(fields, *rows, separator="\t", unset="-", empty="(empty)"):
    escaped = "".join(f"\\x{ord(mark):02x}" for mark in separator)
    head = [("#unset_field", unset), ("#empty_field", empty), ("#fields", *fields)]
    lines = [separator.join(cells) for cells in (*head, *rows, ("#close", "2024"))]
    return "\n".join([f"#separator {escaped}", *lines, ""])


def test_zeek_follows_its_directives(read, any_blocks):
    found = read(
        zeek("ab", "12", "-4", ("#5", "6"))
        + zeek("ba", "12", ("NULL", "-"), ("3", "NONE"), separator="|", unset="NULL", empty="NONE")
        + zeek("ac", "12", "3", separator="::")
    )
    assert found.rows == [
        *({"a": "1", "b": "2"}, {"b": "4"}),
        *({"a": "2", "b": "1"}, {"a": "-"}, {"b": "3"}),
        *({"a": "1", "c": "2"}, "line 22: the header has 2 cells and this line 1"),
    ]
    assert found.numbers == [*range(1, 8)] and found.skipped == {"comment line": 1}
    assert found.chunks[-1].sparse and not found.chunks[0].sparse


def test_zeek_gives_the_same_cells_as_tsv_and_as_json(read):
    fields = ["ts", "id.orig_p", "service", "tunnel_parents   label"]
    tsv = zeek(fields, ("1.5", "80", "-", "(empty)   Benign"), ("2.25", "-", "dns", "a,b   -"))
    records = [
        {"ts": 1.5, "id.orig_p": 80, "tunnel_parents": [], "label": "Benign"},
        {"ts": 2.25, "service": "dns", "tunnel_parents": ["a", "b"], "label": "-"},
    ]
    assert read(tsv).rows == read(jsonl(*records)).rows


def test_json_fields_come_late_and_change_type(read, any_blocks):
    early = [{"n": at, "when": "2024-01-31T10:00:00+01:00"} for at in range(250)]
    late = [{"n": 0.5, "flow": {"age": 3, "new": True}}, {"n": "many", "vlan": [7, 8]}]
    found = read(jsonl(*early, *late))
    assert found.rows == [
        *({"n": str(record["n"]), "when": record["when"]} for record in early),
        {"n": "0.5", "flow.age": "3", "flow.new": "true"},
        {"n": "many", "vlan": "7,8"},
    ]
    assert all(chunk.sparse for chunk in found.chunks)


@pytest.mark.parametrize(
    "line",
    ['{"n": 1', '{"n": 1}{"n": 2}', "# a remark", "null", '{"n": "\\udc00"}', '{"n":' * 5000],
)
@pytest.mark.parametrize("at", [0, 1, 2])
def test_a_broken_json_line_spoils_only_its_row(line, at, read):
    lines = [{"n": "a"}, {"n": "b"}]
    rows = read(jsonl(*lines[:at], line, *lines[at:])).rows
    assert rows.pop(at).startswith(f"line {at + 1}: ") and rows == lines


def test_only_suricatas_flow_events_are_rows(read, any_blocks):
    def event(kind, **details):
        return {"event_type": kind, kind: details}

    events = [event("stats", uptime=8), *[event("dns", id=1)] * 20, event("flow", age=5), ""]
    found = read(jsonl(*events, event("alert"), event("flow", age=6), '{"event_type":"dns","d'))
    assert [row["flow.age"] for row in found.rows[:2]] == ["5", "6"]
    assert found.numbers == [22, 25, 26] and found.rows[2] == "line 26: no whole JSON object"
    assert found.skipped == {"stats event": 1, "dns event": 20, "alert event": 1, "blank line": 1}
    assert len(read(jsonl({"event_type": "login", "n": 1}, {"event_type": "scan"})).rows) == 2
    assert len(read(jsonl(*[{"flow_id": 1, "event_type": "login"}] * 2)).rows) == 2
    flat = ({"event_type": kind, f"{kind}.id": 1} for kind in ("dns", "flow"))
    assert read(jsonl(*flat)).numbers == [2]


SCALARS = st.none() | st.integers(-9, 9) | st.sampled_from([0.5, "x", "é\n", 2**70])
VALUES = st.recursive(
    SCALARS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("xy"), inner),
    max_leaves=4,
)


@settings(max_examples=60)
@given(st.lists(st.dictionaries(st.sampled_from("ab"), VALUES), min_size=1, max_size=4))
def test_a_record_reads_the_same_by_arrow_by_python_and_in_a_frame(tmp_path_factory, records):
    records = [{"n": 1} | record for record in records]
    path = write(tmp_path_factory.getbasetemp() / "records.log", jsonl(*records))
    rows = Read(path).rows
    assert Read(write(path, jsonl(*records, "{"))).rows[:-1] == rows
    served = records_of(*frame_columns(pd.DataFrame(records, dtype=object)), len(rows))
    assert [{name: cell for name, cell in row.items() if cell != "-"} for row in served] == rows


def test_arrow_parses_regular_json(read, monkeypatch):
    seen, parse = [], json_lines._record
    monkeypatch.setattr(json_lines, "_record", lambda line: seen.append(line) or parse(line))
    record = {"ts": "2024-01-31", "flow": {"age": 1.5, "none": None}, "tags": [], "vlan": [1]}
    assert len(read(jsonl(*[record] * 1000)).rows) == 1000 and len(seen) == 200


def test_arff_quotes_and_comments(read):
    head = "% a\n@RELATION r\n@attribute 'a b' real\n@attribute \"c\" string\n@attribute d{x,y}\n"
    rows = ["1,\"p, q\",'x'", "%2,p,x", "3, 'it\\'s 5\" %' ,y % why", "4,50%,x", "5,'open,x"]
    found = read(head + "@data\n" + "\n".join(rows))
    assert [
        row if isinstance(row, str) else [row["a b"], row["c"], row["d"].strip()]
        for row in found.rows
    ] == [
        ["1", "p, q", "x"],
        ["3", "it's 5\" %", "y"],
        ["4", "50%", "x"],
        "line 11: a stray quote is not closed",
    ]
    assert found.skipped == {"comment line": 1}


def test_xml_with_bytes_that_xml_forbids(read, any_blocks):
    flow = b"<f><n>1</n><p>a\x00\x1b\xff&#x1;&#2;&amp;&#65;</p></f>"
    rows = read(b"<r>" + flow * 40 + b"</r>", "a.xml").rows
    assert rows == [{"n": "1", "p": "a" + "\ufffd" * 5 + "&A"}] * 40
    for encoding in ("utf-16", "iso-8859-1"):
        text = f'<?xml version="1.0" encoding="{encoding}"?><r><f><p>é</p></f></r>'
        assert read(text.encode(encoding), "a.xml").rows == [{"p": "é"}]


def test_a_repeated_xml_element_keeps_all_its_values(read):
    text = b"<r><f><n>1</n><flag>S</flag><flag>A</flag></f></r>"
    assert read(text, "a.xml").rows == [{"n": "1", "flag": "S,A"}]


def test_parquet_as_spark_writes_it(tmp_path):
    part = {"raw": [b"tcp", b"\xff\x00"], "flow": [{"age": 1}, None], "vlan": [[7, 8], []]}
    for name, content in {
        "label=port%20scan/day=1/part-0.parquet": as_parquet(part),
        "label=port%20scan/day=1/part-1.parquet": as_parquet(pa.table(part)[:0]),
        "label=__HIVE_DEFAULT_PARTITION__/day=2/part-0": as_parquet({"day": [9]}),
        "_temporary/0/part-0.parquet": as_parquet(part),
        "_SUCCESS": "",
    }.items():
        write(tmp_path / name, content)
    for where in (tmp_path, tmp_path / "*", tmp_path / "**/part*"):
        assert [row for path in find_paths(str(where)) for row in Read(path).rows] == [
            {"day": "9"},
            {"raw": "tcp", "flow.age": "1", "vlan": "7,8", "label": "port scan", "day": "1"},
            {"raw": "ff00", "label": "port scan", "day": "1"},
        ]
    assert skipped_files(str(tmp_path))["label=port%20scan/day=1/part-1.parquet"] == "no rows"


TABLES = dict.fromkeys(
    ["flows.csv.1", "b.binetflow", "license_server.csv", "sub/KDD.txt", "day.dat"], CSV
) | {
    "conn.00:00:00-01:00:00.log.gz": gzip.compress(zeek("ab", "12").encode()),
    "eve.json.2": jsonl(*ROWS),
    "broken.csv": "no table",
}
OTHERS = {
    "README.txt": (CSV, "a document"),
    "notes.txt": ("Made in 2017.\nFree to use, with a citation.\n", "does not look like a table"),
    "meta.json": (json.dumps(ROWS, indent=1), "JSON, but not a flow per line"),
    "flows.csv.bak": (CSV, "a backup or an unfinished copy"),
    ".git/a.csv": (CSV, "hidden"),
    "empty.csv": ("", "empty"),
    "quiet.log": (zeek("ab"), "no rows"),
    "a.pcap": (b"\xd4\xc3\xb2\xa1", "a capture beside tables; name the captures to read them"),
}


def test_every_file_of_a_folder_or_archive_is_read_or_listed(tmp_path):
    reasons = {name: why for name, (_, why) in OTHERS.items()}
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        for name, content in (TABLES | {name: c for name, (c, _) in OTHERS.items()}).items():
            archive.write(write(tmp_path / "flows" / name, content), name)
    folder = str(tmp_path / "flows")
    assert {path.relative_to(folder).as_posix() for path in find_paths(folder)} == set(TABLES)
    assert skipped_files(folder) == reasons
    assert {file.member for file in flow_files(tmp_path / "all.zip")} == set(TABLES)
    assert skipped_files(f"{tmp_path}/all.zip") == {f"all.zip/{n}": w for n, w in reasons.items()}
    assert skipped_files(f"{folder}/notes.txt") == {}
    with pytest.raises(DataError, match=r"no table in it, only empty.csv \(empty\)"):
        find_paths(f"{folder}/empty*")


def test_files_of_one_name_are_told_apart(tmp_path):
    one, other, third = (FlowFile(tmp_path / name) for name in ("a/udp.csv", "b/udp.csv", "c.csv"))
    assert [file.name for file in told_apart([one, third])] == ["udp.csv", "c.csv"]
    assert [f.name for f in told_apart([one, other, third])] == ["a/udp.csv", "b/udp.csv", "c.csv"]
