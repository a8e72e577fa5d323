"""Writes the tables of docs/performance.md: `python -m benchmarks.performance [part ...]`.

Run it on an idle machine.
"""

import os
import platform
import re
from pathlib import Path

from benchmarks import breadth, peers
from benchmarks.harness import main


def hardware():
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    return (
        f"{os.cpu_count()} cores of {processor[1] if processor else platform.machine()}, "
        f"{memory:.0f} GB, "
        f"{platform.system()}, Python {platform.python_version()}, "
        "the versions of `constraints.txt`."
    )


if __name__ == "__main__":
    main(
        "performance.md",
        [
            hardware,
            peers.whole_runs,
            peers.paper_pipeline,
            peers.scoring,
            peers.large_tables,
            peers.stages,
            breadth.growth,
            breadth.shapes,
            breadth.interfaces,
            breadth.memory_over_trials,
        ],
    )
