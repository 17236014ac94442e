import io
import shlex
import zipfile
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from elastin import InputError, fit, import_tests, read_tests
from elastin.measurements import parsing

STRETCH = np.linspace(1, 1.4, 21)
NOMINAL = 30 * (STRETCH - STRETCH**-2)
STRAINS = {
    "Lambda11(-)": STRETCH,
    "Engineering Strain (%)": 100 * (STRETCH - 1),
    "% Engineering strain": 100 * (STRETCH - 1),
    "Green strain": (STRETCH**2 - 1) / 2,
    "True strain [mm/mm]": np.log(STRETCH),
    "Extension (mm)": 20 * (STRETCH - 1),
    "Displacement_um": 20_000 * (STRETCH - 1),
    "Gap (cm)": 2 * STRETCH,
}
STRESSES = {
    "Sigma11(MPa)": NOMINAL * STRETCH / 1000,
    "Engineering stress [Pa]": 1000 * NOMINAL,
    "2nd Piola stress (kPa)": NOMINAL / STRETCH,
    "Load (N)": NOMINAL * 8e-3,
    "Force_mN": NOMINAL * 8,
}
SIZES = {"gauge": "2 cm", "width": "4 mm", "thickness": "2000 um"}
RAKES = {
    "X disp (mm)": 20 * (STRETCH - 1),
    "Y disp (mm)": 5 * (STRETCH - 1),
    "X force (N)": NOMINAL,
    "Y force (N)": NOMINAL,
}


def imported(tmp_path, columns, name="piece.csv", **options):
    pd.DataFrame(columns).to_csv(tmp_path / name, index=False)
    return import_tests(tmp_path / name, **options)


@settings(max_examples=60)
@given(
    strain=st.sampled_from(sorted(STRAINS)),
    stress=st.sampled_from(sorted(STRESSES)),
    dialect=st.sampled_from([(",", "."), (";", ","), ("\t", ","), ("\t", ".")]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252", "xlsx"]),
    flags=st.tuples(*[st.booleans()] * 5),
)
def test_any_dialect_unit_and_layout_reads_back_the_same(tmp_path, strain, stress, dialect, encoding, flags):
    titled, quoted, beside, swapped, windows = flags
    columns = [(strain, STRAINS[strain]), (stress, STRESSES[stress])][:: -1 if swapped else 1] * (1 + beside)
    rows = [["Tensile test, 37 °C"], []] * titled + [["A", "", "B"]] * beside + [[heading for heading, _ in columns]]
    rows += [[float(values[k]) for _, values in columns] for k in range(len(STRETCH))]
    path = tmp_path / ("piece.xlsx" if encoding == "xlsx" else "piece.txt")
    if encoding == "xlsx":
        pd.DataFrame(map(dict, map(enumerate, rows))).to_excel(path, header=False, index=False)
    else:
        cells = [[c if isinstance(c, str) else str(c).replace(".", dialect[1]) for c in row] for row in rows]
        text = "\n".join(dialect[0].join(f'"{c}"' if quoted else c for c in row) for row in cells)
        path.write_text(text, encoding, newline="\r\n" if windows else "\n")
    tests = read_tests(import_tests(path, protocol="uniaxial", **SIZES).table).in_unit("kPa")
    assert list(tests.specimens.index) == (["piece A", "piece B"] if beside else ["piece"])
    np.testing.assert_allclose(tests.readings.stress, np.tile(NOMINAL * STRETCH, 1 + beside), rtol=1e-9, atol=1e-9)
    np.testing.assert_allclose(tests.table["stretch_x"], np.tile(STRETCH, 1 + beside), rtol=1e-9)


@pytest.mark.parametrize(
    ("columns", "options", "asked"),
    [
        ({"Stretch": STRETCH, "Stress (kPa)": NOMINAL}, {}, "--stress cauchy"),
        ({"Stretch": STRETCH, "Sigma (kPa)": NOMINAL}, {}, "--stress cauchy"),
        ({"Stretch": STRETCH, "P (kPa)": NOMINAL}, {}, "--stress cauchy"),
        ({"Stretch": STRETCH, "PX": NOMINAL}, {}, "--unit"),
        ({"Extension (mm)": 20 * STRETCH - 18.5, "P (N)": NOMINAL}, SIZES, "--zero first"),
        (RAKES, SIZES, '--width-y "4 mm"'),
        (RAKES, SIZES | {"width_y": "9 mm"}, '--gauge-y "20 mm"'),
        ({"Strain": STRETCH - 1, "Load (N)": NOMINAL}, SIZES, "--strain engineering"),
        ({"Engineering strain": 100 * (STRETCH - 1), "Load (N)": NOMINAL}, SIZES, "per cent"),
        ({"Extension (mm)": STRETCH, "Load (N)": NOMINAL}, {"area": "1 mm^2"}, "--gauge"),
        ({"Extension (mm)": STRETCH, "Load (N)": NOMINAL}, {"gauge": "9 mm"}, "--area"),
        ({"Extension (mm)": STRETCH, "Load": NOMINAL}, SIZES, '--column "Load=force'),
        ({"Stretch": STRETCH, "P11 (kPa)": NOMINAL}, {"protocol": None}, "--protocol"),
        ({"Stretch": STRETCH, "Stress (Pa)": NOMINAL, "Normal stress (Pa)": 2 * NOMINAL}, {}, "disagree.*--ignore"),
        ({"Stretch": 1 / STRETCH, "P11 (kPa)": NOMINAL}, {}, "opposite sign.*--negate stress"),
        ({"Stretch": STRETCH, "P11 (kPa)": NOMINAL}, {"protocol": "compression"}, "--negate both"),
        ({"Compressive strain (%)": STRETCH, "P11 (kPa)": NOMINAL}, {"strain": "green"}, "--negate both"),
        ({"EXTENSION (MM)": 20 * STRETCH, "LOAD (n)": NOMINAL}, SIZES, "--zero first"),
        ({"Lambda 1": STRETCH, "P 1 (Pa)": NOMINAL, "Lambda 2": STRETCH, "P 2 (Pa)": NOMINAL}, {}, "two stresses"),
        ({"A": STRETCH, "B": NOMINAL}, {}, "--column"),
    ],
)
def test_nothing_that_changes_the_answer_is_guessed(tmp_path, columns, options, asked):
    with pytest.raises(InputError, match=f"piece.csv.*{asked}"):
        imported(tmp_path, columns, **{"protocol": "uniaxial"} | options)


def test_a_measure_read_from_a_symbol_is_stated_and_can_be_overridden_as_the_note_says(tmp_path):
    columns = {"Lambda11": STRETCH, "Lambda22": STRETCH, "Sigma11(MPa)": NOMINAL, "Sigma22(MPa)": 2 * NOMINAL}
    (note,) = imported(tmp_path, columns).notes
    assert "Sigma11(MPa), Sigma22(MPa) as Cauchy" in note
    assert read_tests(tmp_path / "piece.csv").cuts == [note]
    heading, meaning = note.split('"')[1].split("=")
    table = imported(tmp_path, columns, column={heading: meaning}, unit="kPa").table
    np.testing.assert_allclose(table[["nominal_xx [kPa]", "cauchy_yy [kPa]"]], np.outer(NOMINAL, [1000, 2000]))


def test_each_axis_of_an_oblong_specimen_has_its_own_sizes(tmp_path):
    (sheet := tmp_path / "sizes.csv").write_text("specimen,gauge length y [mm],width_y [mm]\npiece,10,16\n")
    table = imported(tmp_path, RAKES, specimens=sheet, unit="MPa", **SIZES).table
    expected = [STRETCH, 1 + (STRETCH - 1) / 2, NOMINAL / (4 * 2), NOMINAL / (16 * 2)]
    np.testing.assert_allclose(table.iloc[:, 2:].T, expected)
    preloaded = imported(tmp_path, RAKES, specimens=sheet, preload=f"{NOMINAL[5] - 1e-9:.12f} N", **SIZES).table
    np.testing.assert_allclose(preloaded["stretch_x"], STRETCH[5:] / STRETCH[5])


@pytest.mark.parametrize(
    ("files", "names", "specimens"),
    [
        (["young/m1/a_tension", "old/m1/a_tension", "old/m1/b_tension"], None, {"young m1 a", "old m1 a", "b"}),
        (["m1/a_tension", "m2/a_tension", "m2/a_equibiax"], "{subject}/{specimen}_{protocol}", {"m1 a", "m2 a"}),
        (["tension/a_1", "tension/a_2", "equibiax/a_1"], "{protocol}/{specimen}_{day}", {"a"}),
        (["m1_a_tension", "m1_a_equibiax"], "{subject}_*", {"m1_a"}),
    ],
)
def test_files_join_by_specimen_and_namesakes_stay_apart(tmp_path, files, names, specimens):
    for name in files:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        pd.DataFrame({"Stretch": STRETCH, "P11 (kPa)": NOMINAL}).to_csv(tmp_path / f"{name}.csv", index=False)
    assert set(import_tests(tmp_path, names=names).table["specimen"]) == specimens


def test_a_stray_file_can_be_left_out_as_its_error_says(tmp_path):
    imported(tmp_path, {"Stretch": STRETCH, "P11 (kPa)": NOMINAL}, "a_uniaxial.csv")
    (tmp_path / "to do.txt").write_text("order,saline\n")
    with pytest.raises(InputError, match='--exclude "to do"'):
        import_tests(tmp_path)
    assert import_tests(tmp_path, exclude=["to do"]).excluded == {"to do": "as asked"}


@pytest.mark.usefixtures("undrawn")
def test_no_moment_of_a_second_import_shows_outputs_of_both(tmp_path, monkeypatch):
    imported(tmp_path, {"Stretch": STRETCH, "P11 (kPa)": NOMINAL}, "a_uniaxial.csv", output=tmp_path / "out/t.csv")
    units_seen = []

    def watched(change):
        def call(*arguments, **options):
            files = [path for path in tmp_path.glob("out/t*") if path.is_file()]
            units_seen.append({"GPa" in path.read_text() for path in files})
            return change(*arguments, **options)

        return call

    for name in ("replace", "unlink"):
        monkeypatch.setattr(Path, name, watched(getattr(Path, name)))
    import_tests(output=tmp_path / "out/t.csv", recipe=tmp_path / "out/t.toml", unit="GPa")
    assert set(map(frozenset, units_seen)) == {frozenset([False]), frozenset([True])}


def cycles(*turns, points=50):
    strain = np.concatenate([np.linspace(a, b, points, endpoint=False) for a, b in pairwise(turns)])
    return strain, np.repeat(np.arange(len(turns) - 1), points)


def test_the_last_full_loading_branch_is_kept_and_drift_reported(tmp_path):
    strain, leg = cycles(0, 0.3, 0, 0.3, 0, 0.3, 0, 0.1)
    columns = {"Stretch": 1 + strain, "P11 (kPa)": strain * (100 - 5 * leg)}
    result = imported(tmp_path, columns, protocol="uniaxial")
    assert np.median(result.table["nominal_xx [kPa]"][1:] / (result.table["stretch_x"][1:] - 1)) == pytest.approx(80)
    assert result.account.loc[0, ["cycles", "kept", "in other branches"]].tolist() == [4, 51, 299]
    assert "by up to -20% in piece" in result.notes[-1]
    second = imported(tmp_path, columns, protocol="uniaxial", branch="unloading:1", max_stretch=1.2).table
    assert (second["stretch_x"].max(), second["stretch_x"].is_monotonic_decreasing) == (pytest.approx(1.198), True)


def test_cycles_through_zero_keep_both_signs_and_restarts_split_curves(tmp_path):
    shear, leg = cycles(0, 0.4, -0.4, 0.4, -0.4, 0)
    table = imported(tmp_path, {"gamma": shear, "P12 (kPa)": shear * (10 - leg)}).table
    ratio = (table["nominal_xy [kPa]"] / table["shear"]).groupby(table["shear"] > 0).median()
    assert [*ratio, table["shear"].min(), table["shear"].max()] == pytest.approx([7, 8, -0.4, 0.4])
    three = imported(tmp_path, {"Stretch": np.tile(STRETCH, 3), "P11 (kPa)": np.tile(NOMINAL, 3)}, protocol="uniaxial")
    assert three.table["curve"].value_counts().to_dict() == {"1": 21, "2": 21, "3": 21}


def test_ruptures_are_cut_alike_by_import_and_fit(tmp_path):
    stress = np.where(STRETCH < 1.31, NOMINAL, 1.0)
    result = imported(tmp_path, {"Stretch": STRETCH, "P11 (kPa)": stress}, protocol="uniaxial")
    assert result.account.loc[0, ["kept", "past rupture"]].tolist() == [16, 5]
    tidy = pd.DataFrame({"protocol": "uniaxial", "stretch_x": STRETCH, "nominal_xx [kPa]": stress})
    population = fit(read_tests(tidy[::-1]), law="neo-hookean")
    assert population.constants()["mu"].item() == pytest.approx(30, rel=1e-3)
    assert "5 stresses past a rupture" in " ".join(population.notes)


def test_cycles_after_a_rupture_are_not_taken_for_the_material(tmp_path):
    strain, leg = cycles(0, 0.3, 0, 0.3, 0)
    stress = np.where((leg == 0) & (strain < 0.25), 100 * strain, 0.1)
    table = imported(tmp_path, {"Stretch": 1 + strain, "P11 (kPa)": stress}, protocol="uniaxial").table
    assert table["nominal_xx [kPa]"].iloc[-1] == stress.max()


def test_a_named_protocol_stays_and_a_little_shear_makes_no_shear_test(tmp_path):
    columns = {"Lambda11": STRETCH, "Lambda22": STRETCH, "Shear strain": 0.01 * (STRETCH - 1)}
    columns |= {"Sigma11(kPa)": NOMINAL, "Sigma22(kPa)": NOMINAL, "Sigma12(kPa)": -0.01 * NOMINAL}
    result = imported(tmp_path, columns, "a_equibiaxial.csv", protocol="uniaxial")
    assert (set(result.table["protocol"]), len(result.table)) == ({"equibiaxial"}, 21)
    assert "only fills in" in result.notes[0]


def test_an_import_replaces_only_its_own_files(tmp_path):
    imported(tmp_path, {"Stretch": STRETCH, "P11 (kPa)": NOMINAL}, "a_uniaxial.csv")
    for name, output in (("skin.toml", "skin.csv"), ("b.csv", "b.csv")):
        (tmp_path / name).write_text("mine")
        with pytest.raises(InputError, match="Choose another name"):
            import_tests(tmp_path / "a_uniaxial.csv", tmp_path / output)
        (tmp_path / name).unlink()
    assert [len(import_tests(tmp_path, tmp_path / f"{name}.csv").table) for name in ("one", "two", "one")] == [21] * 3


def test_a_preload_divides_stretches_and_keeps_the_cauchy_stress(tmp_path):
    table = imported(
        tmp_path, {"Stretch": STRETCH, "P11 (kPa)": NOMINAL}, protocol="uniaxial", preload=f"{NOMINAL[5] - 1e-9} kPa"
    ).table
    np.testing.assert_allclose(table["stretch_x"], STRETCH[5:] / STRETCH[5])
    np.testing.assert_allclose(read_tests(table).readings.stress, (NOMINAL * STRETCH)[5:])
    assert read_tests(table).reference == "preload"


def biotester(path, stiffness):
    """Two sets of two cycles, in which the markers strain less than the rakes and turn a little."""
    strain, leg = cycles(0, 0.2, 0, 0.2, 0, points=20)
    turn, sets = np.array([[np.cos(0.1), -np.sin(0.1)], [np.sin(0.1), np.cos(0.1)]]), []
    for name, ratio in (("equal", 1), ("half", 0.5)):
        x, y = strain, ratio * strain
        columns = {
            "SetName": name,
            "Cycle": [f"{k // 2 + 1}-{'Recover' if k % 2 else 'Stretch'}" for k in leg],
            "Time_S": 0.1,
        }
        columns |= {
            "XSize_um": 8000 * (1 + x),
            "YSize_um": 5000 * (1 + y),
            "XDisplacement_um": 8000 * x,
            "YDisplacement_um": 5000 * y,
        }
        columns |= {"XForce_mN": stiffness * x, "YForce_mN": stiffness * y}
        for k, corner in enumerate([(-1, -1), (1, -1), (1, 1), (-1, 1)], 1):
            place = np.column_stack([1 + 0.9 * x, 1 + 0.9 * y]) * corner
            columns[f"X{k}"], columns[f"Y{k}"] = 300 + 40 * np.where(x[:, None] > 0, place @ turn.T, place).T
        sets.append(pd.DataFrame(columns))
    path.parent.mkdir(parents=True, exist_ok=True)
    pd.concat(sets).to_csv(path, index=False)


def test_a_folder_with_a_sheet_imports_and_repeats_from_its_recipe(command, browse):
    for name, stiffness in (("m1/=a", 1000), ("m2/<b>", 2000), ("m2/torn", 10)):
        biotester(Path(f"raw/{name}.csv"), stiffness)
    Path("raw/sizes.csv").write_text("Specimen;Thickness (µm);Age\n=a;500;young\n<b>;250,0;old\n", "cp1252")
    options = ["--specimens", "raw/sizes.csv", "--names", "{subject}/{specimen}", "--exclude", "torn"]
    assert "Left out torn" in command("import", "raw", *options, "-o", "out/tests.csv").stdout
    tests = read_tests("out/tests.csv")
    assert tests.specimens[["subject", "age"]].to_numpy().tolist() == [["m2", "old"], ["m1", "young"]]
    end = tests.table.query("specimen == '=a' and curve == 'half'").iloc[-1]
    assert list(end[-4:]) == pytest.approx([1.18, 1.09, 200 / (5 * 0.5), 100 / (8 * 0.5)])
    assert "\n=a" not in Path("out/tests.csv").read_text()
    assert "<b>" in browse("out/tests-import.html").inner_text("#account")
    command("import", "--recipe", "out/tests.toml", "-o", "again.csv")
    assert Path("again.csv").read_text() == Path("out/tests.csv").read_text()


SAMPLE = 'Title\n\nSpecimen,Extension,Load,Note\n,(mm),(N),\na,0,0,\na,1.5,"2.5",x\na,3,6,\nb,0,0,\nb,2,1e1,\n'
TIDY = "specimen,protocol,stretch_x,shear,cauchy_xx [kPa]\na,uniaxial,1.1,,2\na,uniaxial,1.2,,5\n"


@settings(max_examples=200)
@given(
    st.sampled_from([SAMPLE, TIDY]),
    st.lists(
        st.tuples(st.integers(0, 90), st.integers(0, 9), st.text(',;"\n.-09e([ #é', max_size=4)), min_size=1, max_size=3
    ),
)
def test_a_damaged_table_reads_or_gives_a_clear_error(tmp_path, text, edits):
    tidy = text == TIDY
    for start, length, new in edits:
        text = text[:start] + new + text[start + length :]
    (path := tmp_path / "damaged.csv").write_text(text)
    try:
        tests = read_tests(path if tidy else import_tests(path, protocol="uniaxial", **SIZES).table)
        assert np.isfinite(tests.readings.stress).all()
    except InputError as error:
        message = str(error)
        assert ". " in message, "a cause and a remedy"


def test_limits_give_a_quick_refusal(tmp_path, monkeypatch):
    pd.DataFrame({"stretch_x": [1.0]}).to_excel(book := io.BytesIO(), index=False)
    with zipfile.ZipFile(book) as source, zipfile.ZipFile(tmp_path / "vast.xlsx", "w") as target:
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(b'r="A2"', b'r="XFD1048576"'))
    with pytest.raises(InputError, match="stray cells"):
        read_tests(tmp_path / "vast.xlsx")
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(2**30 + 1)
    with pytest.raises(InputError, match="larger than 1 GB"):
        read_tests(tmp_path / "huge.csv")
    monkeypatch.setattr(parsing, "MOST_ROWS", 100)
    (tmp_path / "long.csv").write_text(TIDY * 50)
    with pytest.raises(InputError, match="over 100 rows"):
        read_tests(tmp_path / "long.csv")


def documented(name):
    """The options that the manual gives for a kind of export."""
    row = next(
        line for line in (Path(__file__).parents[1] / "docs/import.md").read_text().splitlines() if f"`{name}" in line
    )
    return shlex.split(row.split("|")[3].strip(" `").replace("none", ""))


@pytest.fixture
def real(shared, command):
    def run(name):
        command("import", *sorted((shared / "data/raw").glob(f"{name}*")), *documented(name), "-o", "tests.csv")
        return pd.read_csv("tests.csv")

    return run


def test_raw_skin_files_equal_their_tidy_rows(shared, real):
    order = ["protocol", "stretch_x", "stretch_y", "cauchy_xx [MPa]"]
    tidy = pd.read_csv(shared / "data/murine-skin/murine_skin_37_preloaded.csv").query(
        "specimen == 'Subject112_Sample2_YoungDorsal'"
    )
    pd.testing.assert_frame_equal(
        *(t.sort_values(order, ignore_index=True) for t in (real("Subject112_Sample2"), tidy))
    )
    assert len(read_tests(sorted((shared / "data/raw").glob("Subject*"))).specimens) == 4
    porcine = real("Vivek")
    raw = np.loadtxt(shared / "data/raw/Vivek_11_22_19_P2C1S1_OffX.csv", delimiter=",")
    np.testing.assert_allclose(porcine.query("protocol == 'off-x'").iloc[:, 2:], raw[:, [0, 2, 1, 3]])


def test_the_brain_workbook_equals_its_tidy_table(shared, real):
    table, tidy = real("CANNsBRAINdata"), pd.read_csv(shared / "data/brain/brain_uniaxial.csv")
    assert table["specimen"].nunique() == 4
    np.testing.assert_allclose(
        table.query("protocol == 'uniaxial'")[["stretch_x", "nominal_xx [kPa]"]], tidy.iloc[:, 2:]
    )


def test_machine_exports_match_values_worked_out_apart(shared, real):
    folder = shared / "data/raw"
    heel, raw = real("new-heel-tension-1"), pd.read_csv(folder / "new-heel-tension-1_1.csv", skiprows=8, header=None)
    peak = raw.loc[raw[3].idxmax()]
    assert list(heel.iloc[-1, -2:]) == pytest.approx([1 + peak[2] / 19.205, 1000 * peak[3] / (9.613 * 4.487)])
    assert heel["stretch_x"].iloc[0] < 1.05
    assert heel["stretch_x"].diff().min() > -0.01
    assert list(real("omni_slowcomp").iloc[-1, -2:]) == pytest.approx([8270.32 / 10299.9, -5659.5], rel=1e-4)
    twice, raw = real("double-compression"), np.loadtxt(folder / "double-compression-fast-inplane-1.txt", skiprows=1)
    arrived = 1700 + np.argmax(raw[1700:, 5] < 5320)
    assert list(twice.iloc[-1, -2:]) == pytest.approx(
        [raw[arrived, 5] / raw[0, 5], -1000 * raw[arrived, 4] / (np.pi * 16)]
    )


@pytest.mark.parametrize("name", ["Specimen_RawData_6.csv", "20200204-t5-PC500-0545403-OD-IN-TestData.csv"])
def test_exports_without_dimensions_are_refused_for_that(shared, name):
    with pytest.raises(InputError, match="a force needs the area"):
        import_tests(shared / "data/raw" / name)


def test_a_pattern_never_merges_specimens_whose_names_hold_its_separator(tmp_path):
    for name in ("m1_back_1_Equibiaxial", "m1_back_2_Equibiaxial", "m1_back_2_Off_biaxial_x"):
        (tmp_path / f"{name}.csv").write_text("Lambda11(-),Lambda22(-),Sigma11(MPa)\n1,1,0\n1.1,1.1,1\n1.2,1.2,3\n")
    table = import_tests(tmp_path, names="{specimen}_{protocol}").table.astype(str)
    assert sorted(set(table["specimen"] + " " + table["protocol"])) == [
        "m1_back_1 equibiaxial",
        "m1_back_2 equibiaxial",
        "m1_back_2 off-x",
    ]
    with pytest.raises(InputError, match="could be 'm1' or 'm1_back'"):
        import_tests(tmp_path, names="{specimen}_{side}_{protocol}")
