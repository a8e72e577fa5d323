import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from helpers import own_flows, prepared_from, saved

from ids_mlflow import cache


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
    assert cache.clear() == 5 and not cache.entries()
