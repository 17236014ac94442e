"""The compiled look-up, on several laws at once, against the array code."""

import numpy as np
import pytest

from elastin import classical, shapes
from elastin.fem.body import Body
from elastin.fem.lanes import WIDTH, grouped, ungrouped
from elastin.fem.model import Model
from elastin.fem.problem import Boundary, Problem, Region
from elastin.mechanics.invariants import COMPONENTS


@pytest.mark.parametrize("count", [1, WIDTH, 2 * WIDTH + 1])
def test_grouping_loses_nothing(count):
    values = np.arange(count * 6.0).reshape(count, 2, 3)
    assert grouped(values).shape == (-(-count // WIDTH), 2, 3, WIDTH)
    np.testing.assert_array_equal(ungrouped(grouped(values), count), values)


@pytest.mark.parametrize("kind", ["learned", "yeoh", "may-newman", "fibres"])
def test_each_element_meets_its_own_law(skin, kind):
    """Seven elements fill no whole group, and their stretches lie on both sides of a table's last knot."""
    mesh, rng = shapes.box((7, 1, 1), (7, 1, 1)), np.random.default_rng(0)
    a, b = rng.uniform(0.5, 2, (2, 7))
    laws = {
        "learned": skin.sample(7),
        "yeoh": classical.yeoh(a, b, a * b),
        "may-newman": classical.may_newman(a, b, a),
        "fibres": classical.holzapfel_gasser_ogden(a, b, a, 0.1, 40 * b),
    }[kind]
    order, stretches = rng.permutation(7), np.array([1.05, 1.9, 1.2, 0.7, 1.6, 1.0, 1.3])
    held = {"left": Boundary(mesh.node_sets["left"], dict.fromkeys("xyz", 0.0))}
    model = Model(Problem(mesh, held, [Region(order)]))
    state = np.zeros(model.size)
    model.displacement(state)[:, 0] = np.interp(mesh.points[:, 0], range(8), np.append(0, np.cumsum(stretches - 1)))
    found = Body(model, [laws]).results(state)["stress"][order]
    expected = np.array([law.stress(np.diag([s, 1, 1])) for law, s in zip(laws, stretches[order], strict=True)])
    np.testing.assert_allclose(found, np.column_stack([expected[:, i, j] for i, j in COMPONENTS]), 1e-9, 1e-12)
