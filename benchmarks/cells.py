"""The cell model beside the original program's stresses and times, and beside a continuum tube.

With the argument `large`, it measures the time and memory of a vessel of 500,000 cells instead.
"""

import resource
import sys
import time

import numpy as np
import pandas as pd
from common import SHARED, timed

import elastin
from elastin import artery, cells
from elastin.studies.cells_tables import vessel_table

REFERENCE = SHARED / "reference/cell-model"
MEDIA, THETA, STRAINS = artery.THETA["media"], list(artery.THETA.values()), np.linspace(0, 0.35, 15)
SWEEP = {1.5: 1.33, 1.6: 0.79, 1.7: 0.61, 1.8: 0.43, 2.0: 0.13}  # the reference's stress at 0.35 by spacing


def cost(name, function, *arguments, **options):
    start = time.process_time()
    seconds, result = timed(function, *arguments, **options)
    print(f"{name}: {time.process_time() - start:.2f} CPU s, {seconds:.2f} s", flush=True)
    return result


def large_vessel():
    tube = cost("  packing", cells.pack_tube, 1.0, [0.24, 0.32, 0.34], 2.2)
    opening = cost("  inflating to 0.016 MPa", cells.inflate, tube, THETA, [0.016])
    print(f"  {tube}\n{vessel_table(tube, opening, opening.load).filter(like='diameter')}")
    print(f"  peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


def main():
    sample = elastin.read_sample(REFERENCE)
    for name, rows in pd.read_csv(REFERENCE / "stress_strain.csv").groupby("set"):
        curve = cells.stretch(sample, rows.filter(like="theta").iloc[0], rows["strain"], derivatives=True)
        print(f"{name}: grip force within {np.abs(curve.grip_force - rows['grip_force_n']).max():.1e} N")
    cost("media curve on the reference sample (the original: 158 CPU s)", cells.stretch, sample, MEDIA, STRAINS)
    cost("with derivatives", cells.stretch, sample, MEDIA, STRAINS, derivatives=True)
    for spacing, expected in SWEEP.items():
        stress = cells.scatter(cells.pack_box([0.8, 0.2, 0.4], spacing=spacing), MEDIA, [0.35], 8)
        print(f"spacing {spacing}: {stress.mean():.3f} +- {stress.std(ddof=1):.3f} MPa, against {expected}")

    box = cost("packing the full box, one thread", cells.pack_box, [2.0, 0.4, 1.2], threads=1)
    curve = cost(f"curve of {box}, one thread", cells.stretch, box, MEDIA, STRAINS, threads=1)
    print(f"  {curve.steps.sum()} steps")
    cost("on all cores", cells.stretch, box, MEDIA, STRAINS)

    tube = cells.pack_tube(1.0, [0.1, 0.12, 0.1], 0.4)
    opening = cost(f"inflating {tube}", cells.inflate, tube, THETA, [0, 0.004, 0.016, 0.04])
    print(vessel_table(tube, opening, opening.load).filter(regex="pressure|diameter|hoop").round(4).T)
    for layer, theta in artery.THETA.items():
        ratio = cells.stretch(sample, theta, [0.1]).stress / artery.target_stress(layer, [0.1])
        print(f"{layer} at strain 0.1: the paper's coefficients give {ratio[0]:.2f} times the target")
    cost("opening it with two rings", cells.deploy, tube, THETA, cells.Rings(2), [1.1, 1.2])


if __name__ == "__main__":
    large_vessel() if sys.argv[1:] == ["large"] else main()
