"""Time reading and typing against a bare `pandas.read_csv`, and watch how long other threads are kept waiting.

Run `python tests/benchmarks/importing.py [--rows N] [--all]`. `--all` adds a workbook and an SPSS file.
"""

import argparse
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
import pandas as pd

from prognosa_models.data.preparing import DataSpec, prepare
from prognosa_models.data.reading import read_source
from prognosa_models.data.variables import Variable
from prognosa_models.progress import silent


def clean_table(rows):
    rng = np.random.default_rng(1)
    return pd.DataFrame(
        {
            "id": np.arange(1, rows + 1),
            "age": rng.integers(20, 90, rows),
            "sex": rng.choice(["female", "male"], rows),
            "size": rng.gamma(4, 7, rows).round(1),
            "grade": rng.integers(1, 4, rows),
            "nodes": rng.poisson(4, rows),
            "marker": rng.lognormal(0, 1, rows).round(3),
            "score": rng.normal(0, 1, rows).round(6),
            "years": rng.exponential(5, rows),
            "status": rng.integers(0, 2, rows),
        }
    )


def hospital_table(rows):
    rng = np.random.default_rng(2)
    surgery = np.datetime64("2010-01-01") + rng.integers(0, 3650, rows)
    marker = rng.lognormal(0, 1, rows).round(2).astype(str)
    marker[rng.random(rows) < 0.03] = "<0.01"
    marker[rng.random(rows) < 0.05] = "未查"
    return pd.DataFrame(
        {
            "住院号": [f"ZY{number:08}" for number in rng.permutation(rows)],
            "性别": rng.choice(["男", "女"], rows),
            "年龄（岁）": rng.integers(20, 90, rows),
            "分级": rng.choice(["Ⅰ级", "Ⅱ级", "Ⅲ级"], rows),
            "肿瘤大小": rng.gamma(4, 7, rows).round(1),
            "CA19-9": marker,
            "手术日期": np.strings.replace(surgery.astype(str), "-", "/"),
            "末次随访": (surgery + rng.integers(0, 2000, rows)).astype(str),
            "结局": rng.choice(["无复发", "复发或死亡"], rows),
        }
    )


def load(path, progress=silent):
    source = read_source(path, DataSpec(), progress)
    prepare(source, DataSpec(), {}, progress)
    return source


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def longest_waits(work):
    """The longest pause of a thread that ticks every 2 ms, and the longest gap between calls of `progress`."""
    ticks, calls = [time.perf_counter()], [time.perf_counter()]
    worker = threading.Thread(target=work, args=(lambda _share: calls.append(time.perf_counter()),))
    worker.start()
    while worker.is_alive():
        time.sleep(0.002)
        ticks.append(time.perf_counter())
    return np.diff(ticks).max(), np.diff([*calls, ticks[-1]]).max()


def report(name, path, encoding=None):
    kept = []
    timings = [
        (seconds(lambda: load(path)), seconds(lambda: pd.read_csv(path, encoding=encoding)) if encoding else np.nan)
        for _ in range(3 if encoding else 1)
    ]
    ours, bare = np.min(timings, axis=0)
    stall, gap = longest_waits(lambda progress: kept.append(load(path, progress)))
    changed = DataSpec(variables={kept[0].columns[3].name: Variable(missing=("999",))})
    again = seconds(lambda: prepare(kept[0], changed, {}))
    preview = seconds(lambda: read_source(path, DataSpec(), max_rows=100))
    against = f", {ours / bare:.1f} times read_csv ({bare:.2f} s)" if encoding else ""
    print(f"{name}, {kept[0].rows:,} rows: {ours:.2f} s{against}")
    print(f"  longest stall {stall * 1000:.0f} ms, longest gap in progress {gap * 1000:.0f} ms")
    print(f"  preview {preview * 1000:.0f} ms, after one changed setting {again * 1000:.0f} ms")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--all", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        clean_table(arguments.rows).to_csv(folder / "clean.csv", index=False)
        report("Clean CSV", folder / "clean.csv", "utf-8")
        hospital_table(arguments.rows).to_csv(folder / "hospital.csv", index=False, encoding="gb18030")
        report("Hospital CSV", folder / "hospital.csv", "gb18030")
        if arguments.all:
            import pyreadstat

            pyreadstat.write_sav(clean_table(arguments.rows), folder / "clean.sav", row_compress=True)
            report("SPSS", folder / "clean.sav")
            hospital_table(arguments.rows // 10).to_excel(folder / "hospital.xlsx", index=False, engine="xlsxwriter")
            report("Workbook", folder / "hospital.xlsx")


if __name__ == "__main__":
    main()
