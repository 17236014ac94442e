import subprocess
import sys

import numpy as np
import pandas as pd
import pint
import pytest

from elastin import InputError, read_tests
from elastin.measurements.units import conversion
from elastin.measurements.writing import write_table

HEADER = "specimen,protocol,stretch_x,nominal_xx [kPa]\n"
CLEAN = HEADER + "007,uniaxial,1.0,0\n007,uniaxial,1.125,1500.5\nMüller,uniaxial,1.25,3.5\nMüller,uniaxial,1.5,\n"


def read(tmp_path, content, **options):
    (path := tmp_path / "tests.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_tests(path, **options)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace(",0\n", ",\N{MINUS SIGN}0\n").replace("ü", "u\N{COMBINING DIAERESIS}"),
        CLEAN.replace("\n", "\r").encode("cp1252"),
        "Skin, second series\nOperator;A\n\n" + CLEAN.replace("\n", ",,\n,,,,\n"),
        CLEAN.replace(HEADER, "Specimen , PROTOCOL,Stretch X,Nominal_XX (KPA)\n"),
        CLEAN.replace(HEADER, "specimen,protocol,stretch_x,nominal_xx\n,,(-),(kPa)\n"),
        CLEAN.replace("1500.5", '"1,500.5"').replace("1.5,\n", "1.5,n/a\n"),
        CLEAN.replace("1.5,\n", "1.5\n  \n").replace("3.5", "3.5,,"),
        CLEAN.replace(",uniaxial,", ', "uniaxial" , ').replace("1500.5", "1 500.5"),
        CLEAN.replace("Müller,uniaxial,1.25", HEADER + "# next day\nMüller,uniaxial,1.25"),
    ],
)
def test_files_as_people_save_them_read_alike(tmp_path, content):
    tests = read(tmp_path, content)
    assert list(tests.specimens.index) == ["007", "Müller"]
    assert tests.unit == "kPa"
    np.testing.assert_allclose(tests.readings.stress, [0, 1.125 * 1500.5, 1.25 * 3.5])


def test_workbooks_need_a_sheet_only_if_several_hold_tables(tmp_path):
    table, path = read(tmp_path, CLEAN).table, tmp_path / "tests.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"notes": ["room temperature"]}).to_excel(book, sheet_name="About")
        table.to_excel(book, sheet_name="Day 1", startrow=2, startcol=1, index=False)
    pd.testing.assert_frame_equal(read_tests(path).table, table)
    with pd.ExcelWriter(path, mode="a") as book:
        table[:2].to_excel(book, sheet_name="Day 2", index=False)
    with pytest.raises(InputError, match=r"Day 1, Day 2.*--sheet"):
        read_tests(path)
    assert len(read_tests(path, sheet="Day 2")) == 2


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace(" [kPa]", ""), r"header row.*has no unit.*nominal_xx \[kPa\]"),
        (CLEAN.replace("nominal_xx", "stress"), "header row.*no stress measure.*cauchy_xx"),
        (CLEAN.replace("kPa", "N"), "'N' is not a unit of stress.*area"),
        (CLEAN.replace("stretch_x", "stretch_x [%]"), "plain ratio"),
        (CLEAN.replace("protocol", "protocoll"), "misspelling of 'protocol'"),
        (CLEAN.replace("1.25", "-0.2"), "row 4: stretch_x is -0.2, which is not positive.*Add 1"),
        (CLEAN.replace("3.5", "slipped"), "row 4: 'slipped'.*not a number.*Correct"),
        (CLEAN.replace("3.5", "inf"), "row 4: 'inf'.*not a number"),
        (CLEAN.replace("3.5", "3,5"), "row 4: has more cells"),
        (CLEAN.replace("3.5", "0"), "row 4: the specimen 'Müller' has no loaded points"),
        (CLEAN.replace("3.5", "-3.5"), "row 4.*opposes the deformation"),
        (CLEAN.replace("007,uniaxial,1.125", ",uniaxial,1.125"), "row 3: names no specimen"),
        (CLEAN.replace("uniaxial", "off-x"), "row 2: its deformation is incomplete.*stretch_y"),
        (CLEAN.replace("nominal_xx", "nominal_zz"), "row 3.*traction-free"),
        ("stretch_x;stretch_y;cauchy_xx [Pa]\n1;1;0\n2;2;1,500\n", "row 3.*decimal or a thousands comma"),
        ("stretch_x,stretch_y,stretch_z,cauchy_xx [Pa]\n1.5,1,1,2\n", "row 2: changes the volume"),
        ("F_xx,F_yy,cauchy_xx [Pa]\n1.5,1,2\n", "row 2.*free_faces"),
        (CLEAN.replace("specimen", "sample_id"), "Rename 'sample_id'"),
        (CLEAN + "Total,,4.9,1504\n", "row 6: looks like a summary"),
        (CLEAN.replace("3.5", "3_5"), "row 4: '3_5'.*not a number"),
        (HEADER.replace("\n", ",note\n") + 'a,uniaxial,1.1,1,"torn\na,uniaxial,1.2,2,\n', "every quote is closed"),
        (HEADER, "no rows"),
        ("", "empty"),
        (bytes(range(256)) * 4, "not text"),
    ],
)
def test_bad_tables_name_the_file_the_place_and_the_remedy(tmp_path, content, message):
    with pytest.raises(InputError, match=f"tests.csv.*{message}"):
        _ = read(tmp_path, content).readings


def test_errors_come_before_pandas_and_pint_load(tmp_path):
    damage = {
        " [kPa]": "",
        "kPa": "N",
        "3.5": "torn",
        "1.25": "-1",
        ",3.5": ",-3.5",
        "stretch_x,nominal_xx": "Strain,Stress",
    }
    for number, (old, new) in enumerate(damage.items()):
        (tmp_path / f"{number}.csv").write_text(CLEAN.replace(old, new), "utf-8")
    script = """
import pathlib, sys, elastin, pytest
for path in pathlib.Path().glob("*.csv"):
    pytest.raises(elastin.InputError, lambda: elastin.read_tests(path).readings)
pytest.raises(elastin.InputError, elastin.import_tests, "5.csv", "out.csv", area="3 mm2", gauge="2 cm")
assert not {"pandas", "pint"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


def test_common_units_convert_as_pint_converts_them():
    registry = pint.UnitRegistry()
    units = ["m", "cm", "mm", "µm", "cm^2", "µm²", "mm/mm", "%", "kN", "N", "mN", "uN", "GPa", "MPa", "kPa", "Pa"]
    for unit in [*units, "N/mm^2", "N/m^2", "psi", "inch"]:
        for target in units:
            one = registry.Quantity(1.0, unit)
            assert conversion(unit, target) == (
                pytest.approx(one.m_as(target)) if one.is_compatible_with(target) else None
            )


def test_tables_join_by_specimen_across_units_and_sheets(tmp_path):
    shear = pd.DataFrame({"specimen": "007", "protocol": "simple-shear", "shear": [0.1], "cauchy_xy [MPa]": 0.002})
    sheet = pd.DataFrame({"Specimen": ["Müller", "007", "spare"], "Mouse": [4, 4, 5], "age": ["old", "young", "old"]})
    tests = read_tests(read(tmp_path, CLEAN).table, shear, specimens=sheet, subject="mouse")
    assert tests.specimens[["subject", "age"]].to_numpy().tolist() == [["4", "young"], ["4", "old"]]
    assert tests.readings.stress[-1] == pytest.approx(2)
    assert tests.readings.specimen[-1] == 0


def test_thinning_keeps_paths_apart_and_ignores_row_order():
    stretch = np.linspace(1, 1.3, 3000)
    paths = [
        pd.DataFrame({"stretch_x": stretch, "stretch_y": y, "cauchy_xx [Pa]": stretch + y - 2}) for y in (stretch, 1)
    ]
    table = pd.concat(paths)
    thinned, shuffled = (read_tests(t).readings.thinned() for t in (table, table.sample(frac=1, random_state=0)))
    x, y = thinned.loading.gradient[:, 0, 0], thinned.loading.gradient[:, 1, 1]
    assert len(thinned) < 150
    assert ((x == y) | (y == 1) | (x < 1.01)).all()
    np.testing.assert_allclose(thinned.stress, x + y - 2, atol=1e-12)
    np.testing.assert_allclose(shuffled.stress, thinned.stress, atol=1e-12)
    assert read_tests(table).hash == read_tests(table[::-1]).hash != read_tests(table[1:]).hash


def test_names_stay_text_in_spreadsheets_and_read_back(tmp_path):
    names = ["=SUM(A1)", "@home", "-5", "+x"]
    table = pd.DataFrame({"specimen": names, "stretch_x": 1.1, "stretch_y": 1, "cauchy_xx [Pa]": -1.0})
    write_table(table, tmp_path / "out.csv")
    assert list(pd.read_csv(tmp_path / "out.csv")["specimen"]) == ["'=SUM(A1)", "'@home", "-5", "'+x"]
    assert list(read_tests(tmp_path / "out.csv").table["specimen"]) == names


def test_written_cells_read_back_exactly(tmp_path):
    numbers = [0.1 + 0.2, -1e-300, np.nan, 7.0]
    table = pd.DataFrame({"a, b": numbers, "ok": [True, False] * 2, "note": ["plain", None, 'say "a,b"', "é\nà"]})
    write_table([table[:2], table[2:]], tmp_path / "out.csv")
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "out.csv"), table, check_exact=True)
