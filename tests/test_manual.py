"""The manual's commands and the first format's model file, run as they stand."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import elastin
from elastin.export.study_deck import mesh_cards
from elastin.mechanics.loading import diagonal
from elastin.studies.demo import demo_table

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)


def test_the_readmes_example(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("demo").mkdir()
    demo_table(0).to_csv("demo/synthetic_skin.csv", index=False)
    exec(blocks("README.md", "python")[0], names := {})
    assert names["stress"].shape == (1000, 3, 3)
    assert np.std(np.log(names["stress"][:, 0, 0])) < 0.2


def test_the_api_page_names_every_public_name_and_its_example_holds():
    page = (ROOT / "docs/api.md").read_text(encoding="utf-8")
    assert [name for name in elastin.__all__ if getattr(elastin, name) and not re.search(f"`{name}\\b", page)] == []
    exec(blocks("docs/api.md", "python")[0], names := {})
    assert names["uniaxial"] == pytest.approx([3.5, 7.0])


def test_every_link_in_the_manual_leads_somewhere():
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    links = [(page, link) for page in pages for link in re.findall(r"\]\(([^)#]+)", page.read_text(encoding="utf-8"))]
    assert len(links) > 20
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []


def test_the_tutorials(command, skin_table):
    names = skin_table["specimen"].unique()
    for (specimen, protocol), rows in skin_table.groupby(["specimen", "protocol"]):
        (folder := Path(f"raw/mouse-{int(specimen[-2:]) % 6}")).mkdir(parents=True, exist_ok=True)
        raw = rows.iloc[:, 2:].set_axis(["Lambda11(-)", "Lambda22(-)", "Sigma11(MPa)", "Sigma22(MPa)"], axis=1)
        raw.to_csv(folder / f"{specimen}_{protocol}.csv", index=False)
    pd.DataFrame({"specimen": names, "age": np.resize(["young", "old"], len(names))}).to_csv(
        "specimens.csv", index=False
    )
    mesh = elastin.shapes.box((20, 10, 2), (6, 3, 1))
    sets = [
        f"*Nset, nset={new}\n{str(list(map(int, mesh.node_sets[old] + 1)))[1:-1]}\n"
        for new, old in (("FIXED", "left"), ("EDGE", "right"))
    ]
    section = "*Orientation, name=O\n1,1,0,0,1,0\n*Solid Section, elset=ELEMENTS, material=SKIN, orientation=O\n"
    Path("flap.inp").write_text("".join([*mesh_cards(mesh, {"hexahedron": "C3D8H"}), *sets, section]))
    Path("flap.toml").write_text(blocks("docs/tutorials.md", "toml")[0])

    for line in "".join(blocks("docs/tutorials.md", "sh")).splitlines():
        command(*shlex.split(line)[1:])
    assert elastin.load("skin.elastin").subjects == 6
    assert Path("young/standard.f").exists()
    tail = pd.read_csv("results/report-figures/percentiles.csv").set_index("percentile").loc[95]
    assert 0 < tail["low"] < tail["value"] < tail["high"] < np.inf


def test_a_model_of_the_first_format_gives_the_stresses_that_it_gave_when_written():
    population = elastin.load(ROOT / "tests/fixtures/format-1.elastin")
    stress = [
        laws.stress(diagonal(1.2, 1.1))[..., 0, 0] for laws in (population.typical(), population.fitted("synthetic-3"))
    ]
    assert stress == pytest.approx([0.01960387, 0.01954718], rel=1e-5)
    assert (population.unit, population.evidence.specimens, population.dependence.chosen) == (
        "MPa",
        ("new",),
        {"age": "old"},
    )
