"""`fit` and `sample` beside the published recipe, and how `fit` scales: to 500 specimens with `large`."""

import re
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from common import MURINE, SHARED, command, python, timed

import elastin


def published_cost():
    """Seconds for the published recipe's fit, and for one of its draws."""
    output = python(SHARED / "reference/population/published_recipe.py", "cost", MURINE).output
    fit, draws = map(float, re.findall(r": ([\d.]+) s", output))
    return fit, draws / 1000


def copies(table, count, rng):
    """`count` specimens: the table's own in turn, each scaled a little in stress and strain."""
    specimens, parts = [rows for _, rows in table.groupby("specimen")], []
    for k in range(count):
        rows = specimens[k % len(specimens)].assign(specimen=f"copy-{k}")
        rows.iloc[:, 2:4] **= rng.lognormal(0, 0.1)
        rows.iloc[:, 4:] *= rng.lognormal(0, 0.3)
        parts.append(rows)
    return pd.concat(parts)


def main(folder):
    recipe, draw = published_cost()
    print(f"published recipe: fit {recipe:.0f} s, {1e6 * draw:.0f} us a draw")
    model, cache = folder / "skin.elastin", folder / "cache"
    for state in ("empty", "warm"):
        cost = command("fit", MURINE, "-o", model, cache=cache)
        print(f"elastin fit, {state} cache: {cost}: {recipe / cost.seconds:.0f} times faster")
    seconds, _ = timed(elastin.load(model).sample, 100_000)
    print(f"sample(100_000): {seconds:.2f} s: {draw * 100_000 / seconds:.0f} times faster")

    table, rng = pd.read_csv(MURINE), np.random.default_rng(0)
    larger = {
        "10 times the rows": pd.concat([table] * 10),
        "160 specimens": copies(table, 160, rng),
    }
    if "large" in sys.argv:
        larger["500 specimens"] = copies(table, 500, rng)
    for name, rows in larger.items():
        rows.to_csv(folder / "large.csv", index=False)
        print(f"elastin fit, {name}: {command('fit', folder / 'large.csv', '-o', model, cache=cache)}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
