"""From a tidy table's rows to deformation gradients and traction-free faces.

A protocol's name only fills in what a row leaves empty.
"""

import re
from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np

from elastin.measurements.cells import Table
from elastin.measurements.columns import GRADIENT, STRETCHES, StressColumn
from elastin.measurements.words import Words, groups
from elastin.mechanics import invariants as kinematics
from elastin.mechanics.loading import AXES, IMPOSED, stress_probe
from elastin.support import Array

LARGEST_STRETCH = 50.0
VOLUME_TOLERANCE = 0.1
_UNIAXIAL = re.compile(r"(?:uniaxial(?:-tension|-compression)?|tension|compression)(?:-([xyz]))?")
_SHEAR = re.compile(r"(?:simple-)?shear(?:-(xy|xz|yx|yz|zx|zy))?")


class Deformation(NamedTuple):
    """Per row: the gradient (n, 3, 3), the face that fixes the pressure, and the axis of a uniaxial test."""

    gradient: Array
    free_face: Array
    load_axis: Array

    def take(self, rows: Array) -> Self:
        return type(self)(*(array[rows] for array in self))

    def probes(self, column: StressColumn) -> tuple[Array, Array]:
        """As `stress_probe` gives them, but zero on a free face, whose traction is zero whatever the law."""
        (F, face, axis), (_, measure, i, j, _) = self, column
        # Without shear the faces keep their normals, so rest has the same probes and only the areas change.
        probe = stress_probe(np.tile(np.eye(3), (3, 1, 1)), np.arange(3), measure, i, j)[0][face]
        factor = np.ones(len(F))
        for k in {"cauchy": (), "nominal": (j,), "second_piola": (i, j)}[measure]:
            factor *= F[:, k - 1, k - 1] * F[:, k - 2, k - 2]
        sheared = np.flatnonzero(np.einsum("nij,nij,ij->n", F, F, 1 - np.eye(3)))
        probe[sheared], factor[sheared] = stress_probe(F[sheared], face[sheared], measure, i, j)
        lateral = (axis != IMPOSED) & ((axis != i) | (axis != j))
        probe[lateral | (face == j) | ((face == i) & (F[:, i, j] == 0))] = 0
        return probe, factor


def protocol_name(text: str) -> str:
    return re.sub(r"[\s_-]+", "-", text.lower())


def deformation(table: Table, values: Mapping[str, Array], protocol: Words, faces: Words) -> Deformation:
    """`values` holds the table's columns of deformation, and `faces` its column `free_faces`."""
    count, places = len(table), table.only([])
    result = Deformation(np.empty((count, 3, 3)), np.empty(count, int), np.empty(count, int))
    for (name, free), rows in groups(protocol, faces):
        own = {column: numbers[rows] for column, numbers in values.items()}
        for whole, piece in zip(result, _one_protocol(places.take(rows), own, name, free.lower()), strict=True):
            whole[rows] = piece
    return result


def _one_protocol(table: Table, values: Mapping[str, Array], name: str, faces: str) -> Deformation:
    count = len(table)

    def stacked(names: tuple[str, ...]) -> Array:
        return np.stack([values.get(column, np.full(count, np.nan)) for column in names], axis=-1)

    free = [axis for axis in range(3) if AXES[axis] in faces]
    table.refuse(
        bool(faces) and (len(free) not in (1, 2) or bool(faces.strip("xyz ,;+"))),
        f"free_faces is {faces!r}. Name one or two faces by their normals, such as z or yz.",
    )
    given, shear = stacked(GRADIENT).reshape(-1, 3, 3), stacked(("shear",))[:, 0]
    direct = np.isfinite(given).any((1, 2))
    table.refuse(direct & (not faces), "gives F but no traction-free face. Add a column free_faces, such as z.")
    stretch = stacked(STRETCHES)
    table.refuse(
        direct & (np.isfinite(stretch).any(1) | np.isfinite(shear)),
        "gives both F and stretch or shear. Keep one.",
    )
    _check_stretches(table, stretch)
    stretch[direct] = np.einsum("nii->ni", given[direct])
    known = np.isfinite(stretch).sum(1)

    uniaxial, simple = _UNIAXIAL.fullmatch(name), _SHEAR.fullmatch(name)
    moved, across = (AXES.index(letter) for letter in (simple and simple[1]) or "xy")
    free_face = np.full(count, free[-1] if free else 3 - moved - across)
    load_axis = np.full(count, IMPOSED)
    if len(free) == 2 or (uniaxial and not free):
        named = 3 - sum(free) if free else AXES.find((uniaxial and uniaxial[1]) or "?")
        axis = np.full(count, named) if named >= 0 else np.argmax(np.isfinite(stretch), axis=1)
        along = stretch[np.arange(count), axis]
        table.refuse(np.isnan(along), f"has no stretch_{AXES[max(named, 0)]} along its load. Fill it in.")
        solved = (known == 1) & (np.nan_to_num(shear) == 0) & ~(np.nan_to_num(given) * (1 - np.eye(3))).any((1, 2))
        stretch = np.where(np.isnan(stretch) & (known == 1)[:, None], along[:, None] ** -0.5, stretch)
        free_face, load_axis = np.where(axis == 2, 1, 2), np.where(solved, axis, IMPOSED)
    elif simple:
        table.refuse(np.isnan(shear) & ~direct, "is a simple shear, but has no amount in a column 'shear'. Add it.")
        stretch[(known < 2) & (np.nan_to_num(stretch, nan=1.0) == 1).all(1)] = 1
    elif name in ("equibiaxial", "equi-biaxial", "pure-shear"):
        other = np.ones((count, 2)) if name == "pure-shear" else stretch[:, 1::-1].copy()
        fill = np.isnan(stretch[:, :2]) & ((known == 1) & np.isnan(stretch[:, 2]))[:, None]
        stretch[:, :2] = np.where(fill, other, stretch[:, :2])
    table.refuse(
        np.isfinite(stretch).sum(1) < 2,
        f"its deformation is incomplete for the protocol {name!r}. Give stretch_x and stretch_y, or a protocol that "
        "implies the rest: uniaxial, equibiaxial or pure-shear with stretch_x, or simple-shear with shear.",
    )

    F = np.nan_to_num(given) * (1 - np.eye(3)) + np.nan_to_num(stretch)[..., None] * np.eye(3)
    F[:, moved, across] += np.nan_to_num(shear * np.nan_to_num(stretch[:, across], nan=1.0))
    return Deformation(_incompressible(table, F, np.isnan(stretch), free_face), free_face, load_axis)


def _check_stretches(table: Table, stretch: Array) -> None:
    for column, values in zip(STRETCHES, stretch.T, strict=True):
        for wrong, problem in ((values <= 0, "not positive"), (values > LARGEST_STRETCH, "too large")):
            table.refuse(
                wrong,
                f"{column} is {values[np.argmax(wrong)]:g}, which is {problem}. A stretch is length over initial "
                f"length: 1 at rest and at most {LARGEST_STRETCH:g}. Add 1 to an engineering strain.",
            )


def _incompressible(table: Table, F: Array, missing: Array, free_face: Array) -> Array:
    """F with its missing diagonal entry, or else its thickness, set so that det F = 1."""
    rows, axes = np.nonzero(missing)
    cofactors: Array = np.array(kinematics.cofactor(kinematics.tensor(F[rows])))
    with np.errstate(all="ignore"):
        rest = kinematics.determinant(kinematics.tensor(F[rows]))
        F[rows, axes, axes] = (1 - rest) / cofactors[axes, axes, np.arange(len(rows))]
        volume = kinematics.determinant(kinematics.tensor(F))
    wrong = ~(np.abs(volume - 1) <= VOLUME_TOLERANCE)
    table.refuse(
        wrong,
        f"changes the volume by a factor of {volume[np.argmax(wrong)]:.3g}, but the laws are incompressible. "
        "Check the row, or leave the stretch through the thickness empty.",
    )
    F[np.arange(len(F)), :, free_face] /= volume[:, None]
    table.refuse(np.abs(F).max((1, 2)) > LARGEST_STRETCH**2, "is deformed too far. Check its stretches and shear.")
    return F
