"""A report as one HTML file, with its figures and their numbers in a folder beside it."""

import base64
import platform
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from numbers import Real
from pathlib import Path

import jinja2
import pandas as pd

from elastin.measurements.writing import write_table
from elastin.report.figures import Plot
from elastin.support import FilePath, InputError, atomic

_LAST_HEADING = "<h2>What to cite</h2>"
GENERATIVE_PAPER = (
    "Tac, Rausch, Bilionis, Sahli Costabal and Tepole, "
    "Generative hyperelasticity with physics-informed probabilistic diffusion fields."
)


@dataclass(frozen=True)
class Listing:
    """A table on the page. Rows that `marked` flags stand out."""

    name: str
    title: str
    caption: str
    numbers: pd.DataFrame
    marked: Sequence[bool] = ()


@dataclass(frozen=True, kw_only=True)
class Page:
    """`answers` and `notes` fill the first screen; `record` holds the seed and the inputs' hashes."""

    title: str
    lead: str
    answers: dict[str, str]
    notes: Sequence[str]
    sections: Sequence[Plot | Listing]
    methods: str
    record: dict[str, object]
    cite: Sequence[str] = field(default=(GENERATIVE_PAPER,))

    def write(self, path: FilePath) -> Path:
        target = Path(path)
        folder = target.with_name(f"{target.stem}-figures")
        environment = jinja2.Environment(
            loader=jinja2.PackageLoader("elastin.report"), autoescape=True, undefined=jinja2.StrictUndefined
        )
        environment.filters |= {"base64": lambda data: base64.b64encode(data).decode(), "cell": cell}
        environment.tests["plot"] = lambda section: isinstance(section, Plot)
        versions = {"Python": platform.python_version()} | {n: version(n) for n in ("elastin", "jax", "numpy", "scipy")}
        html = environment.get_template("page.html").render(page=self, versions=versions, folder=folder.name)
        with atomic(target) as page, atomic(folder, _figure_names(target)) as figures:
            page.write_text(html, encoding="utf-8")
            figures.mkdir()
            for section in self.sections:
                write_table(section.numbers, figures / f"{section.name}.csv")
                if isinstance(section, Plot):
                    (figures / f"{section.name}.svg").write_bytes(section.svg)
        return target


def earlier_figures(page: Path) -> str:
    """The files that the report now at `page` keeps beside it, as a pattern of stale files for `atomic`."""
    return f"{re.escape(page.stem)}-figures/{_figure_names(page)}"


def _figure_names(page: Path) -> str:
    """Raises if the page is someone's own, which a report must not replace."""
    text = page.read_text("utf-8", "replace") if page.is_file() else _LAST_HEADING
    if _LAST_HEADING not in text:
        raise InputError(f"{page}: is no Elastin report, and one would replace it. Choose another name with -o.")
    names = re.findall(r'<section id="([^"]*)">', text)
    return rf"({'|'.join(map(re.escape, names))})\.(svg|csv)"


def cell(value: object) -> str:
    """Numbers to three significant digits."""
    if isinstance(value, float):
        return "" if pd.isna(value) else "unbounded" if abs(value) == float("inf") else f"{float(f'{value:.3g}'):g}"
    return f"{value:,}" if isinstance(value, Real) and not isinstance(value, bool) else str(value)
