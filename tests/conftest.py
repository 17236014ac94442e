import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

import elastin
from elastin.studies.synthetic import biaxial_table, skewed_laws, skin_like_laws

settings.register_profile(
    "quick",
    max_examples=25,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("the real data are not in a folder 'shared' beside the checkout")
    return folder


@pytest.fixture(scope="session")
def skin_table():
    rng = np.random.default_rng(1)
    return biaxial_table(skin_like_laws(12, rng), rng, noise=0.02)


@pytest.fixture(scope="session")
def skin(skin_table):
    return elastin.fit(elastin.read_tests(skin_table))


@pytest.fixture(scope="session")
def isotropic_table():
    rng = np.random.default_rng(2)
    return biaxial_table(skewed_laws(20, rng), rng, noise=0.02, points=10)


@pytest.fixture(scope="session")
def isotropic(isotropic_table):
    return elastin.fit(elastin.read_tests(isotropic_table), symmetry="isotropic")


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs the command line in this process, which keeps compiled code, from an empty folder."""
    from elastin.cli import main

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)

    def run(*arguments, fails=False):
        monkeypatch.setattr(sys, "argv", ["elastin", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = capsys.readouterr()
        assert bool(stop.value.code) == fails, err
        return subprocess.CompletedProcess(arguments, stop.value.code, out, err)

    return run


@pytest.fixture
def undrawn(monkeypatch):
    """Skips the slow rendering of figures, for tests that do not look at them."""
    for slow in ("figure.Figure.savefig", "layout_engine.ConstrainedLayoutEngine.execute"):
        monkeypatch.setattr(f"matplotlib.{slow}", lambda *_, **__: None)


@pytest.fixture
def browse():
    """Opens a report in Chromium, and checks that it is whole and needs nothing from elsewhere."""
    from playwright.sync_api import sync_playwright

    executable = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if executable is None:
        pytest.skip("no Chromium or Chrome on the PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable)

        def open_report(path):
            page, requests, problems = browser.new_page(viewport={"width": 1100, "height": 800}), [], []
            page.on("request", lambda request: requests.append(request.url))
            page.on("console", lambda message: problems.append(message.text))
            page.goto(Path(path).resolve().as_uri())
            assert [url for url in requests if not url.startswith("data:")] == [page.url]
            assert not problems
            assert page.evaluate("document.images.length && [...document.images].every(i => i.naturalWidth > 200)")
            assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
            return page

        yield open_report
        browser.close()
