import meshio
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from elastin import Cylindrical, InputError, Mesh, read_mesh, shapes
from elastin.meshes.elements import ELEMENTS, measures
from elastin.meshes.frames import material_frames
from elastin.meshes.vtu import write_vtu

DECK = """*Heading
** a comment, with *stars
*PART, name=Flap
*Include, input=nodes.inc
*Element, type=m3d4, elset=Skin
10, 11, 12, 15, 14
*element,
 TYPE=M3D3, ELSET=Skin
20, 12, 13,
 15
*Nset, nset=Edge, generate
11, 13, 1
*Distribution, name=Turn, location=element, table=angles
, 0.
20, 90.
*Orientation, name=Lines
1., 1., 0., -1., 1., 0.
3, Turn
*Membrane Section, elset=SKIN, material=Dermis, orientation=lines
0.25,
*End Part
*Assembly, name=Assembly
*Instance, name=Left, part=Flap
*End Instance
*Instance, name="Right one", part=FLAP
0., 0., 5.
0., 0., 0., 1., 0., 0., 90.
*End Instance
*Element, type=CONN3D2
1, Left.11, Left.12
*Nset, nset=Edge, instance=Left
14, 15,
*Surface, type=ELEMENT, name=Top
Left.Skin, SPOS
*End Assembly
"""
NODES = "*Node\n11, 0, 0, 0\n12, 1., 0\n13, 2.D0, 0, 0\n14, 0, 1, 0\n15, 1, 1, 0\n"


def deck(folder, text=DECK, **options):
    (folder / "nodes.inc").write_text(NODES)
    (folder / "flap.inp").write_text(text, newline="\r\n")
    return read_mesh(folder / "flap.inp", **options)


def size(mesh):
    return sum(measures(block.shape, mesh.points[block.nodes])[1].sum() for block in mesh.blocks())


def test_a_deck_keeps_its_labels_sets_sections_and_placements(tmp_path):
    mesh = deck(tmp_path)
    assert mesh.elements[["instance", "label"]].to_numpy().tolist() == [
        ["LEFT", 10],
        ["RIGHT ONE", 10],
        ["LEFT", 20],
        ["RIGHT ONE", 20],
    ]
    assert list(mesh.nodes["label"][mesh.named("edge", mesh.node_sets)]) == [14, 15]
    assert list(mesh.nodes["label"][mesh.named("left.edge", mesh.node_sets)]) == [11, 12, 13]
    assert mesh.surfaces["TOP"].tolist() == [[0, -1], [2, -1]]
    assert (mesh.left_out, set(mesh.elements["thickness"])) == ({"CONN3D2": 1}, {0.25})
    np.testing.assert_allclose(mesh.points[9], [1, -5, 1], atol=1e-12)
    np.testing.assert_allclose(
        np.sqrt(2) * material_frames(mesh)[..., 0], [[1, 1, 0], [1, 0, 1], [-1, 1, 0], [-1, 0, 1]], atol=1e-12
    )
    chosen = deck(tmp_path, instance="right one")
    assert (len(chosen), len(chosen.points), list(chosen.node_sets)) == (2, 5, ["RIGHT ONE.EDGE"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (DECK[: DECK.index("*Nset, nset=Edge, instance")], "line 22.*cut off"),
        (DECK[: DECK.index("*Assembly")], "cut off"),
        (DECK.replace("15, 14", "15"), "line 6.*5 numbers"),
        (DECK.replace("15, 14", "15, 99"), "10 uses the node 99"),
        (DECK.replace("15, 14", "14, 15"), "LEFT.10, RIGHT ONE.10 are collapsed or inverted"),
        (DECK.replace("nodes.inc", "flap.inp"), "includes itself"),
        (DECK.replace("nodes.inc", "lost.inc"), "line 4.*not there"),
        (DECK.replace("orientation=lines", "orientation=other"), "'OTHER', which is not defined"),
    ],
)
def test_bad_decks_name_their_place(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        deck(tmp_path, text)


@settings(max_examples=300)
@given(
    st.lists(
        st.tuples(st.integers(0, len(DECK)), st.integers(0, 12), st.text('*,=.-01e\n "aS', max_size=4)),
        min_size=1,
        max_size=3,
    )
)
def test_a_damaged_deck_reads_or_gives_a_clear_error(tmp_path, edits):
    text = DECK
    for start, length, new in edits:
        text = text[:start] + new + text[start + length :]
    try:
        mesh = deck(tmp_path, text)
    except InputError:
        return
    assert size(mesh) > 0


@pytest.mark.parametrize("element", [name for name, e in ELEMENTS.items() if e.dimension == 3])
def test_boxes_have_their_volume_and_outward_faces(element, tmp_path):
    mesh = shapes.box((1, 2, 3), 2, element)
    write_vtu(tmp_path / "box.vtu", mesh, {}, {})
    again = read_mesh(tmp_path / "box.vtu")
    np.testing.assert_array_equal(again.cells[element], mesh.cells[element])
    assert size(mesh) == pytest.approx(6)
    assert np.linalg.det(mesh.points[mesh.triangles()]).sum() / 6 == pytest.approx(6)


def test_simple_shapes_have_their_size():
    assert size(shapes.plate_with_hole()) == pytest.approx(1 - np.pi * 0.15**2, rel=1e-3)
    assert size(shapes.tube(wall=0.5)) == pytest.approx(4 * np.pi * 1.25, rel=5e-3)
    assert size(shapes.letter_p()) == pytest.approx(0.15 + 1 - 0.16)


@pytest.mark.parametrize("suffix", ["stl", "ply", "obj"])
def test_surface_files_read_and_cut_ones_do_not(suffix, tmp_path):
    mesh, path = shapes.tube(element="triangle"), tmp_path / f"tube.{suffix}"
    meshio.write(path, meshio.Mesh(mesh.points, {"triangle": mesh.cells["triangle"].astype(np.int32)}))
    assert (len(read_mesh(path).points), size(read_mesh(path))) == (len(mesh.points), pytest.approx(size(mesh)))
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(InputError, match="Export it again"):
        read_mesh(path)


def test_frames_lie_in_curved_surfaces_whatever_the_winding():
    tube = shapes.tube(element="triangle")
    cells = tube.cells["triangle"].copy()
    cells[::3] = cells[::3, ::-1]
    mesh = Mesh(
        tube.points, {"triangle": cells}, point_data={"lines": np.resize([[0, 0, 1.0], [0, 0, -1]], tube.points.shape)}
    )
    outward = mesh.centres * [1, 1, 0]
    for fibres, first in ((Cylindrical(), np.cross([0, 0, 1], outward)), ("lines", [0, 0, 1]), ([0, 0, 2], [0, 0, 1])):
        frames = material_frames(mesh, fibres)
        np.testing.assert_allclose(np.linalg.det(frames), 1)
        assert np.abs(np.vecdot(frames[..., 0], first)).min() > 0.99
        assert np.vecdot(frames[..., 2], outward).min() > 0.99
    with pytest.raises(InputError, match="along their normal"):
        material_frames(shapes.rectangle(), [0, 0, 1])


@pytest.mark.parametrize(
    ("name", "nodes", "elements", "has"),
    [
        ("uni.inp", 1296, 867, "SET-4"),
        ("exp.inp", 5082, 3226, "_PickedSet2"),
        ("cranium1.inp", 12278, 35466, "Wire-1-Set-1"),
        ("skull_surface.stl", 2046, 3952, None),
        ("box.msh", 358, 1105, "top"),
        ("annulus.msh", 60, 98, "inter"),
    ],
)
def test_real_meshes_read(shared, name, nodes, elements, has):
    mesh = read_mesh(shared / "data/meshes" / name)
    assert (len(mesh.points), len(mesh)) == (nodes, elements)
    assert has is None or len(mesh.named(has, mesh.node_sets))
    assert (material_frames(mesh) is not None) == name.endswith("inp")
