"""What the benchmarks share: their data, timing and tables."""

import argparse
import os
import platform
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import threadpoolctl
import torch

# Params that skip the folds of `shrink`, so that a timed fit does the same work as its peer's.
WITHOUT_SHRINK = {"shrink_folds": "none"}


def arguments(description: str | None, parts: Sequence[str]) -> argparse.Namespace:
    """Reads the command line, limits the threads, and prints what the figures were measured on."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(parts)}; by default all")
    parser.add_argument("--data", type=Path, default=Path("../shared/data"), help="the folder of CSV files")
    parser.add_argument("--threads", type=int, default=1)
    given = parser.parse_args()
    if unknown := set(given.parts) - set(parts):
        parser.error(f"there is no part {', '.join(unknown)}")
    given.parts = given.parts or list(parts)
    torch.set_num_threads(given.threads)
    threadpoolctl.threadpool_limits(given.threads)
    print(
        f"{platform.machine()}, {given.threads} thread(s), "
        f"Python {platform.python_version()}, torch {torch.__version__}"
    )
    return given


def frame(folder: Path, name: str) -> pd.DataFrame:
    """A data set, whose last column is the target."""
    return pd.read_csv(next(folder.glob(f"{name}.csv*")))


def arrays(folder: Path, name: str) -> tuple[np.ndarray, np.ndarray]:
    """The inputs as numbers with no gaps, as peers need them, and the target."""
    data = frame(folder, name)
    inputs = pd.get_dummies(data.iloc[:, :-1], drop_first=True).astype(float)
    return np.ascontiguousarray(inputs.fillna(inputs.median())), data.iloc[:, -1].to_numpy()


def timed(work: Callable[[], Any], seconds: float = 1.0) -> tuple[float, Any]:
    """The median time of as many runs as fit in `seconds`, but at least one, and the last result."""
    times: list[float] = []
    while sum(times) < seconds:
        started = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - started)
    return statistics.median(times), result


def peak_memory(setup: str, work: str) -> float:
    """How far above its size after `setup` a fresh process grows during `work`, in MB. This reads Linux's /proc."""
    script = f"""
import re, pathlib
def size(key): return int(re.search(key + r":\\s+(\\d+)", pathlib.Path("/proc/self/status").read_text()).group(1))
{setup}
pathlib.Path("/proc/self/clear_refs").write_text("5")
before = size("VmRSS")
{work}
print((size("VmHWM") - before) * 1024 / 1e6)
"""
    environment = {
        **os.environ,
        "PYTHONPATH": str(Path(__file__).parent),
        "OMP_NUM_THREADS": str(torch.get_num_threads()),
    }
    done = subprocess.run(
        [sys.executable, "-c", script], env=environment, stdout=subprocess.PIPE, text=True, check=True
    )
    return float(done.stdout.split()[-1])


def duration(seconds: float) -> str:
    if seconds >= 100:
        return f"{seconds:,.0f} s"
    if seconds >= 1:
        return f"{seconds:.3g} s"
    return f"{seconds * 1e3:.3g} ms" if seconds >= 1e-3 else f"{seconds * 1e6:.3g} µs"


def geometric_mean(ratios: Iterable[float]) -> float:
    return statistics.geometric_mean(ratios)


def header(title: str, *columns: str) -> None:
    print(f"\n### {title}\n\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}", flush=True)


def row(*cells: object) -> None:
    print(f"| {' | '.join(f'{cell:.1f}' if isinstance(cell, float) else str(cell) for cell in cells)} |", flush=True)
