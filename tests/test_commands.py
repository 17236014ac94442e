import json
import subprocess
import sys
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import elastin
from elastin.support import atomic


def test_import_is_light_and_fitting_leaves_precision_alone(isotropic):
    import jax

    code = "import sys, elastin.cli; print([m for m in ('jax', 'pandas', 'numpy') if m in sys.modules])"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "[]\n"
    assert not jax.config.jax_enable_x64
    assert isotropic.sample(1).stress(np.eye(3)).dtype == np.float64


def large_libraries_after(code):
    listing = "print(*(name for name in ('jax', 'scipy', 'pandas') if name in sys.modules))"
    result = subprocess.run([sys.executable, "-c", f"import sys\n{code}\n{listing}"], capture_output=True, text=True)
    assert not result.returncode, result.stderr
    return result.stdout.split(), result.stderr


def test_drawing_from_a_model_needs_no_jax(skin, tmp_path):
    skin.save(path := tmp_path / "skin.elastin")
    assert large_libraries_after(f"import elastin; elastin.load({str(path)!r}).sample(200)")[0] == ["pandas"]


def test_bad_models_and_options_are_refused_before_large_libraries_load(isotropic, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    isotropic.save("whole")
    Path("cut").write_bytes(Path("whole").read_bytes()[:-50])
    Path("t.csv").touch()
    mistakes = {
        "predict cut t.csv -o out": "is cut off",
        "condition cut t.csv -o out": "is cut off",
        "compare t.csv": "not an Elastin model",
        "fit t.csv -o out --law yeo": "unknown law",
        "fit t.csv -o out --terms I4v": "no stiffness",
        "validate t.csv --reference preload --symmetry cubic": "unknown symmetry",
    }
    code = f"""
import contextlib, elastin.cli
for line in {list(mistakes)}:
    sys.argv[1:] = line.split()
    with contextlib.suppress(SystemExit):
        elastin.cli.main()"""
    loaded, errors = large_libraries_after(code)
    assert not loaded
    for error, words in zip(errors.splitlines(), mistakes.values(), strict=True):
        assert words in error


def test_demo_writes_a_report_that_says_it_is_synthetic(command, browse):
    command("demo", "-o", "première démo")
    page = browse("première démo/report.html")
    assert "synthetic" in page.inner_text(".notes")
    assert page.locator("section img").count() == 4
    assert page.locator("#specimens tbody tr").count() == 24
    assert "80 of 80" in browse("première démo/ensemble/report.html").inner_text(".answers")


def test_fit_then_predict(command, isotropic_table, browse):
    hostile = "<script>alert(1)</script> $x^{ =1"
    table = isotropic_table.replace({"synthetic-01": hostile})
    table.loc[table["specimen"].eq(hostile) & table["protocol"].eq("off-x"), "cauchy_xx [MPa]"] *= 9
    table.to_csv("tests.csv", index=False)
    command("fit", "tests.csv", "-o", "out/skin.elastin", "--symmetry", "isotropic")
    page = browse("out/skin.html")
    assert page.inner_text("#specimens tr.marked td") == hostile
    assert elastin.read_tests("tests.csv").hash in page.inner_text("footer")
    for name in ("bands", "traits", "pairs", "fits"):
        assert ElementTree.parse(f"out/skin-figures/{name}.svg").getroot().tag.endswith("svg")
        assert len(pd.read_csv(f"out/skin-figures/{name}.csv")) > 100

    rows = pd.DataFrame(
        {"protocol": "uniaxial", "stretch_x": [1.1, 3.0], "nominal_xx [kPa]": np.nan, "remark": ["a", "b"]}
    )
    rows.to_csv("rows.csv", index=False)
    result = command("predict", "out/skin.elastin", "rows.csv", "-n", 3, "--seed", 5, "-o", "drawn.csv")
    assert "extrapolated" in result.stdout
    drawn, stretch = pd.read_csv("drawn.csv"), rows["stretch_x"].to_numpy()
    assert list(drawn) == [*rows, "draw"]
    assert list(drawn["draw"]) == [0, 0, 1, 1, 2, 2]
    stress = (
        elastin.load("out/skin.elastin").sample(3, seed=5).stress([np.diag([s, s**-0.5, s**-0.5]) for s in stretch])
    )
    np.testing.assert_allclose(
        drawn["nominal_xx [kPa]"], (1000 * (stress[..., 0, 0] - stress[..., 1, 1]) / stretch).ravel()
    )


def test_a_failed_run_leaves_the_earlier_output_alone(command, isotropic_table, monkeypatch):
    Path("skin.elastin").write_text("earlier")
    isotropic_table.assign(stretch_x=0).to_csv("bad.csv", index=False)
    assert command("fit", "bad.csv", "-o", "skin.elastin", fails=True).stderr.startswith("Error: bad.csv, row 2")
    assert "would replace it" in command("fit", "bad.csv", "-o", "bad.csv", fails=True).stderr

    def full_disk(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("elastin.report.page.write_table", full_disk)
    isotropic_table.to_csv("good.csv", index=False)
    assert (
        "No space left"
        in command("fit", "good.csv", "--symmetry", "isotropic", "-o", "skin.elastin", fails=True).stderr
    )
    assert sorted(path.name for path in Path().iterdir()) == ["bad.csv", "good.csv", "skin.elastin"]
    assert Path("skin.elastin").read_text() == "earlier"


def test_writing_a_folder_keeps_the_users_other_files(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with atomic(tmp_path) as scratch:
        scratch.mkdir()
        (scratch / "result.txt").write_text("new")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {
        "notes.txt": "mine",
        "result.txt": "new",
    }


def test_model_file_round_trips_and_describes_itself(skin, skin_table, tmp_path):
    skin.save(path := tmp_path / "skin.elastin")
    tests = elastin.read_tests(skin_table)
    pd.testing.assert_frame_equal(elastin.load(path).predict(tests, 3, noise=True), skin.predict(tests, 3, noise=True))
    content = json.loads(zipfile.ZipFile(path).read("model.json"))
    assert (content["format_version"], content["model"]["unit"]) == (1, "MPa")
    assert content["model"]["provenance"]["data_hash"] == tests.hash
    assert elastin.load(path).tested.largest["equibiaxial"] == pytest.approx(1.25)


def test_damaged_and_newer_model_files_are_refused(isotropic, tmp_path):
    isotropic.save(path := tmp_path / "skin.elastin")
    whole = path.read_bytes()
    for damaged in (
        b"",
        whole[: len(whole) // 2],
        whole[:-1],
        whole[:200] + bytes(50) + whole[250:],
        b"specimen,protocol",
    ):
        path.write_bytes(damaged)
        with pytest.raises(elastin.InputError, match=r"skin\.elastin: is cut off.*elastin fit"):
            elastin.load(path)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("model.json", json.dumps({"format_version": 99}))
    with pytest.raises(elastin.InputError, match=r"format 99.*Upgrade"):
        elastin.load(path)
