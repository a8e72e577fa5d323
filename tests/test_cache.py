import errno
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from helpers import background, own_flows, prepared_from, saved
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ids_mlflow._utils import cache
from ids_mlflow.errors import DataError
from ids_mlflow.settings import parse
from ids_mlflow.workflows.stages import first_stages


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("IDS_MLFLOW_CACHE", str(tmp_path / "cache"))


def test_stages_are_named_by_content_and_by_the_settings_that_matter(tmp_path):
    (tmp_path / "moved").mkdir()
    path = saved(own_flows(), tmp_path / "a.csv")
    first = prepared_from(path)
    assert (
        prepared_from(saved(own_flows(), tmp_path / "moved/a.csv"), seed=5, epochs=1).folder
        == first.folder
    )
    rescaled = prepared_from(path, scaling="minmax")
    assert rescaled.folder != first.folder and rescaled.table.folder == first.table.folder
    assert prepared_from(saved(own_flows(seed=1), path)).table.folder != first.table.folder


def test_a_failed_build_leaves_no_entry():
    def fail(folder):
        (folder / "half").touch()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cache.entry("x", fail)
    assert not cache.entries()


def test_parallel_callers_build_once_and_clear_spares_work_in_progress():
    builds = []

    def build(folder):
        builds.append(cache.clear())
        time.sleep(0.1)
        (folder / "whole").write_text("12345")

    with ThreadPoolExecutor(4) as pool:
        texts = list(pool.map(lambda _: (cache.entry("x", build) / "whole").read_text(), range(4)))
    assert texts == ["12345"] * 4 and builds == [0]
    size = sum(file.stat().st_size for file in cache.entry("x", build).iterdir())
    assert cache.clear() == size and not cache.entries()


def flip(path, at=None):
    """One bit, with the size and the time left as they were."""
    stat, content = path.stat(), bytearray(path.read_bytes())
    content[len(content) // 2 if at is None else at] ^= 1
    path.write_bytes(content)
    os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))


def contents(folder):
    return {
        file.name: file.read_bytes() for file in folder.iterdir() if file.name != cache.MANIFEST
    }


def write(folder):
    (folder / "values").write_bytes(bytes(range(100)))
    (folder / "empty").touch()


DAMAGES = {
    "flipped": lambda folder: flip(folder / "values"),
    "truncated": lambda folder: os.truncate(folder / "values", 99),
    "longer": lambda folder: os.truncate(folder / "empty", 1),
    "missing": lambda folder: (folder / "empty").unlink(),
    "added": lambda folder: (folder / "times.npy").touch(),
    "no manifest": lambda folder: (folder / cache.MANIFEST).unlink(),
    "half a manifest": lambda folder: os.truncate(folder / cache.MANIFEST, 20),
    "other manifest": lambda folder: (folder / cache.MANIFEST).write_text("[]"),
}


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_entry_is_built_again_with_one_line(damage, capsys):
    folder = cache.entry("x", write)
    right = contents(folder)
    time.sleep(0.02)  # a tick of the file system's clock
    DAMAGES[damage](folder)
    assert contents(cache.entry("x", write)) == right == contents(cache.entry("x", pytest.fail))
    fault = "has no checksums" if damage == "no manifest" else "is damaged"
    assert capsys.readouterr().err == f"The cache entry x {fault}; building it again\n"


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(at=st.integers(0, 99), span=st.sampled_from([4, 20, 100, 128]))
def test_every_byte_is_covered(at, span, tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "_SPAN", span)
    monkeypatch.setattr(cache, "_BLOCK", 4)
    write(tmp_path)
    before = cache.checksums(tmp_path)
    flip(tmp_path / "values", at)
    assert cache.checksums(tmp_path) != before


def test_a_process_reads_an_entry_once(monkeypatch):
    cache.entry("x", write)
    read, checksums = [], cache.checksums
    monkeypatch.setattr(cache, "_verified", {})
    monkeypatch.setattr(cache, "checksums", lambda folder: read.append(1) or checksums(folder))
    for _ in range(3):
        cache.entry("x", pytest.fail)
    assert read == [1]


@pytest.mark.parametrize("file", ["table/values", "prepared/train.npy", "imager/imager.npz"])
def test_the_stages_are_as_before_after_damage_to_one(file, tmp_path, capsys):
    path = saved(own_flows(), tmp_path / "a.csv")

    def stages():
        folders = first_stages(parse({"data": path, "method": "gray"})).with_imager().folders
        return folders, {stage: contents(folder) for stage, folder in folders.items()}

    (folders, right), (stage, name) = stages(), file.split("/")
    time.sleep(0.02)
    flip(folders[stage] / name)
    assert stages()[1] == right
    assert capsys.readouterr().err.count("is damaged") == 1


def test_an_entry_follows_its_parent():
    def derived(text):
        parent = cache.entry("parent", lambda folder: (folder / "a").write_text(text))
        copy = (parent / "a").read_text()
        return cache.entry("child", lambda folder: (folder / "a").write_text(copy), parent) / "a"

    assert derived("one").read_text() == derived("two").read_text() == "one"
    (cache.root() / "stages/parent/a").unlink()
    assert derived("two").read_text() == "two"


def test_a_cache_that_cannot_be_written_is_named(tmp_path, monkeypatch):
    def fill(folder):
        raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(DataError, match=r"cannot write to the cache in .*No space left"):
        cache.entry("x", fill)
    monkeypatch.setenv("IDS_MLFLOW_CACHE", str(saved(own_flows(), tmp_path / "a.csv")))
    with pytest.raises(DataError, match=r"cache in .*a.csv .* set IDS_MLFLOW_CACHE"):
        cache.entry("x", write)


@pytest.mark.slow
def test_processes_that_find_damage_together_build_once(tmp_path):
    flip(cache.entry("x", write) / "values")
    script = f"""
import time
from ids_mlflow._utils import cache
def build(folder):
    print("built", file=open({str(tmp_path / "builds")!r}, "a"))
    time.sleep(1)
    (folder / "values").write_text("right")
assert (cache.entry("x", build) / "values").read_text() == "right"
"""
    with ExitStack() as stack:
        started = [stack.enter_context(background(sys.executable, "-c", script)) for _ in range(4)]
        assert [process.wait() for process in started] == [0] * 4
    assert (tmp_path / "builds").read_text() == "built\n"
