"""Any file gives a result or one of our errors, in bounded time."""

import json
import random
import time
from contextlib import suppress

import pytest

from ids_mlflow.errors import IdsMlflowError, SettingsError
from ids_mlflow.readers.chunk import Dialect
from ids_mlflow.readers.files import FlowFile
from ids_mlflow.readers.growing import GrowingText
from ids_mlflow.schema.ends import Ends
from ids_mlflow.schema.reading import read_chunks
from ids_mlflow.schema.stated import Stated
from ids_mlflow.schema.survey import first_guess
from ids_mlflow.settings import read_yaml

NAMES = ["time", "port", "proto", "label"]
ROWS = [[f"2023-03-10 10:35:0{at}", f"2{at}", "tcp", ["normal", "dos"][at % 2]] for at in range(6)]
CSV = "".join(",".join(row) + "\n" for row in [NAMES, *ROWS])
ZEEK = "#separator \\x09\n#unset_field\t-\n#fields\t" + CSV.replace(",", "\t")
RECORDS = [dict(zip(NAMES, row, strict=True)) for row in ROWS]
ELEMENTS = ("".join(f"<{k}>{v}</{k}>" for k, v in record.items()) for record in RECORDS)
ATTRIBUTES = "".join(f"@attribute {name} string\n" for name in NAMES)
FLOWS = {
    "text": CSV,
    "zeek": ZEEK,
    "json": "".join(json.dumps(record | {"flow": {"vlan": [1]}}) + "\n" for record in RECORDS),
    "arff": f"@relation x\n{ATTRIBUTES}@data\n" + CSV.partition("\n")[2],
    "xml": f'<?xml version="1.0"?><all><flow>{"</flow><flow>".join(ELEMENTS)}</flow></all>',
}
STATED = {
    "schema": "time_format: '%Y-%m-%d %H:%M:%S'\ncolumns: {port: text}\nlabels: {dos: Flood}\n",
    "label_rules": "- {label: Scan, port: [22, 23-25], to: 2023-03-10}\n- label: Benign\n",
    "label_map": "normal: Benign\ndos: ~\n",
}
PIECES = [*"\n\r\t\0 ,;:#%\"'\\{}[]<>&*~-\ufeff\u2028", "1e999", "%d", "&a ", "*a", "9" * 5000]


def mutants(text, count):
    rng = random.Random(0)
    for _ in range(count):
        mutant = text
        for _ in range(rng.randint(1, 3)):
            start = rng.randrange(len(mutant) + 1)
            stop = start + rng.choice([0, 1, 5, 50])
            new = rng.choice([rng.choice(PIECES), "", mutant[start:stop] * 3])
            mutant = mutant[:start] + new + mutant[stop:]
        yield mutant


def use(folder, flows=CSV, **stated):
    for name, text in {"flows": flows, **stated}.items():
        (folder / f"{name}.yaml").write_bytes(text.encode())
    said = Stated.read(**{name: str(folder / f"{name}.yaml") for name in stated})
    file = FlowFile(folder / "flows.yaml")
    _, schema = first_guess([(file, "train")], said)
    for chunk in read_chunks(file, said.schema):
        assert {*map(len, chunk.cells.values()), len(Ends(chunk, schema).seconds)} == {len(chunk)}


@pytest.mark.parametrize("name", [*FLOWS, *STATED])
def test_damaged_files(name, tmp_path):
    use(tmp_path, **({"flows": FLOWS[name]} if name in FLOWS else {name: STATED[name]}))
    for text in mutants((FLOWS | STATED)[name], 60):
        with suppress(IdsMlflowError):
            use(tmp_path, **{"flows" if name in FLOWS else name: text})


@pytest.mark.parametrize("name", ["text", "zeek", "json"])
def test_damaged_logs_that_grow(name):
    for text in mutants(FLOWS[name], 60):
        growing, lines = GrowingText("log", Dialect()), text.encode().splitlines(keepends=True)
        with suppress(IdsMlflowError):
            chunks = growing.parse(b"".join(lines[:6])) + growing.parse(b"".join(lines[6:]))
            assert sum(map(len, chunks)) == growing.rows


ALIASES = "".join(f"  - &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(9))
HUGE = {
    "digits before a letter": {"flows": CSV.replace("tcp", "1" * 50_000 + "x", 1)},
    "lone quotes": {"flows": CSV + '"\n' * 100_000},
    "a mark for unset cells": {"flows": ZEEK.replace("-", "-" * 500_000, 1)},
    "a class": {"schema": "labels: {dos: %s}" % ("abc" * 10_000)},
    "a window": {"schema": "context: " + "9" * 5000},
    "aliases": {"schema": "layout:\n  - &a0 x\n" + ALIASES},
}


@pytest.mark.parametrize("name", HUGE)
def test_long_repetitions(name, tmp_path):
    start = time.process_time()
    with suppress(IdsMlflowError):
        use(tmp_path, **HUGE[name])
    assert time.process_time() - start < 8


@pytest.mark.parametrize("value", ["2023-13-45", "!!int x", "&a [*a]", "[" * 30 + "]" * 30])
def test_settings_that_yaml_cannot_build(value, tmp_path):
    (tmp_path / "a.yaml").write_text(f"data: {value}")
    with pytest.raises(SettingsError, match=r"a\.yaml"):
        read_yaml(tmp_path / "a.yaml")


@pytest.mark.parametrize("time_format", ["%Y-%m-%Q", "%Y-%m-%m"])
def test_a_time_format_that_is_none(time_format, tmp_path):
    with pytest.raises(SettingsError, match="is no strptime format"):
        use(tmp_path, schema=f"time_format: '{time_format}'")
