"""`import` and `write_table` beside pandas, and `fit` on a million rows beside their thinned curves."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from common import MURINE, command, timed

import elastin
from elastin.measurements.writing import write_table

FILES, ROWS = 200, 50_000
OPTIONS = {"protocol": "uniaxial", "gauge": "20 mm", "area": "10 mm^2"}


def exports(folder):
    """Five cycles each, as a testing machine would save them."""
    rng, time = np.random.default_rng(0), np.linspace(0, 100, ROWS)
    extension = 4 * (1 - np.abs(time / 10 % 2 - 1))
    for number in range(FILES):
        load = rng.lognormal() * np.expm1(extension / 2) + rng.normal(0, 0.005, ROWS)
        columns = np.column_stack([time, extension, load, time // 20])
        np.savetxt(
            folder / f"piece-{number}.csv",
            columns,
            "%.5f",
            ",",
            header="Time,Extension,Load,Count\n(s),(mm),(N),",
            comments="",
        )
    theirs, _ = timed(lambda: [pd.read_csv(path, skiprows=[1]) for path in folder.iterdir()])
    ours, table = timed(lambda: elastin.import_tests(folder, **OPTIONS).table)
    whole, _ = timed(elastin.import_tests, folder, folder.with_name("tests.csv"), **OPTIONS)
    print(f"pandas.read_csv {theirs:.1f} s; to a tidy table in memory {ours:.1f} s: {ours / theirs:.1f} times")
    print(f"with the table, recipe and contact sheet written {whole:.1f} s: {whole / theirs:.1f} times")
    theirs, ours = timed(table.to_csv, folder / "a.csv", index=False)[0], timed(write_table, table, folder / "b.csv")[0]
    print(f"writing {len(table):,} rows: to_csv {theirs:.1f} s, write_table {ours:.2f} s")


def dense(folder):
    curves, seconds = pd.read_csv(MURINE).groupby(["specimen", "protocol"]), {}
    for points in (32, 32, 21_000):
        parts = []
        for (specimen, protocol), rows in curves:
            at = np.linspace(0, len(rows) - 1, points)
            numbers = {name: np.interp(at, np.arange(len(rows)), rows[name]) for name in rows.columns[2:]}
            parts.append(pd.DataFrame({"specimen": specimen, "protocol": protocol} | numbers))
        pd.concat(parts).to_csv(folder / "dense.csv", index=False, float_format="%.7g")
        whole = command("fit", folder / "dense.csv", "-o", folder / "dense.elastin").seconds
        seconds[points] = np.array([timed(elastin.fit, elastin.read_tests(folder / "dense.csv"))[0], whole])
    for way, thinned, million in zip(("elastin.fit", "the command"), seconds[32], seconds[21_000], strict=True):
        print(f"{way}: thinned {thinned:.1f} s, a million rows {million:.1f} s: {million / thinned:.1f} times")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        (raw := Path(scratch) / "raw").mkdir()
        exports(raw)
        dense(Path(scratch))
