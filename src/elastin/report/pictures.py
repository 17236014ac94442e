"""Pictures of values on meshes, in parallel projection."""

from collections.abc import Mapping
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import LogNorm, Normalize
from matplotlib.image import AxesImage
from matplotlib.patheffects import withStroke
from PIL import Image, ImageDraw

from elastin.meshes.elements import ELEMENTS
from elastin.meshes.mesh import Mesh
from elastin.report.figures import Plot, canvas, plain_log_ticks, shortened
from elastin.support import Array

MOST_STROKES, PIXELS = 400, 900
_OUTLINE = withStroke(linewidth=1.8, foreground="black")


class View:
    """The `element` that each pixel shows, or -1. A flat mesh is seen along z, and any other obliquely."""

    def __init__(self, mesh: Mesh) -> None:
        self.flat = np.ptp(mesh.points[:, 2]) <= 1e-9 * np.ptp(mesh.points)
        self.axes = np.eye(3) if self.flat else np.array([[0.8, 0.6, 0], [-0.42, 0.56, 0.714], [0.428, -0.571, 0.7]])
        blocks = mesh.skin()
        corners = np.concatenate([b.nodes[:, np.minimum(np.arange(4), ELEMENTS[b.shape].corners - 1)] for b in blocks])
        faces, element = mesh.points[corners] @ self.axes.T, np.concatenate([block.numbers for block in blocks])
        # Lines get a width, and with it a margin.
        width = PIXELS // 30 if mesh.dimension == 1 else 1
        self.pixel = np.ptp(faces[..., :2], axis=(0, 1)).max() / PIXELS
        low = faces[..., :2].min((0, 1)) - self.pixel * (width // 2)
        outlines = (faces[..., :2] - low) / self.pixel
        image = Image.new("I", tuple(outlines.max((0, 1)).astype(int) + width // 2 + 1), -1)
        pen, order = ImageDraw.Draw(image), np.argsort(faces[..., 2].mean(1))
        draw = pen.polygon if width == 1 else partial(pen.line, width=width)
        for outline, number in zip(outlines[order].reshape(-1, 8).tolist(), element[order].tolist(), strict=True):
            draw(outline, number)
        self.element, self.low = np.asarray(image), low

    def paint(self, axes: Axes, values: Array, norm: Normalize) -> AxesImage:
        (left, bottom), (right, top) = self.low, self.low + self.pixel * np.array(self.element.shape[::-1])
        colours = np.ma.array(values[self.element], np.float32, mask=self.element < 0)
        image = axes.imshow(
            colours,
            norm=norm,
            origin="lower",
            extent=(left, right, bottom, top),
            interpolation="nearest",
            interpolation_stage="data",
        )
        if self.flat:
            axes.set(xlabel="x [mesh unit]", ylabel="y [mesh unit]")
            if self.element.shape[0] < PIXELS / 8:
                axes.set(yticks=[], ylabel="")
        else:
            axes.set_axis_off()
            for name, (x, y) in zip("xyz", 0.1 * self.axes[:2].T, strict=True):
                axes.annotate(
                    name, (0.02, 0.02), (0.02 + x, 0.02 + y), "axes fraction", arrowprops={"arrowstyle": "-"}, size=7
                )
        return image

    def stroke(self, axes: Axes, directions: Array) -> None:
        """Short lines along `directions` (elements, 3), on a regular grid."""
        step = int(PIXELS / np.sqrt(MOST_STROKES))
        start = np.minimum(step, self.element.shape) // 2
        grid = self.element[start[0] :: step, start[1] :: step]
        centres = self.low + self.pixel * (start + step * np.argwhere(grid >= 0))[:, ::-1]
        half = 0.35 * step * self.pixel * (directions[grid[grid >= 0]] @ self.axes.T)[:, :2]
        ends = np.stack([centres - half, centres + half], axis=1)
        axes.add_collection(
            LineCollection(list(ends), colors="white", linewidths=0.9, path_effects=[_OUTLINE]), autolim=False
        )


def mesh_plot(
    name: str,
    title: str,
    caption: str,
    mesh: Mesh,
    label: str,
    values: Mapping[str, Array],
    directions: Mapping[str, Array] | None = None,
    norm: Normalize | None = None,
) -> Plot:
    """A panel for each array of element `values`, on one colour scale; `directions` adds strokes to some of them."""
    view, everything = View(mesh), np.concatenate(list(values.values()))
    low, high = np.quantile(everything, [0.001, 0.999])
    extend = "neither" if norm else "both"
    norm = norm or (LogNorm(max(low, high / 300), high) if low > 0 and high > 20 * low else Normalize(low, high))
    columns = min(len(values), 3)
    rows = -(-len(values) // columns)
    with canvas(0.3 + rows * (4.2 if columns == 1 else 3.1), min(10, 3 + 3.2 * columns)) as (figure, render):
        for number, (heading, own) in enumerate(values.items(), 1):
            axes = figure.add_subplot(rows, columns, number, title=shortened(heading, 40))
            image = view.paint(axes, own, norm)
            if directions and heading in directions:
                view.stroke(axes, directions[heading])
        bar = figure.colorbar(image, ax=figure.axes, label=label, shrink=0.8, extend=extend)
        if isinstance(norm, LogNorm):
            plain_log_ticks(bar.ax.yaxis, np.array([norm.vmin, norm.vmax]))
        shown = np.unique(view.element[view.element >= 0])
        numbers = pd.DataFrame({f"{heading}: {label}": own[shown] for heading, own in values.items()})
        return Plot(
            name,
            title,
            caption,
            render(),
            mesh.elements[["instance", "label"]].iloc[shown].reset_index(drop=True).join(numbers),
        )


def frame_plot(mesh: Mesh, frames: Array) -> Plot:
    axes = {f"the material's {name}": frames[..., k] for k, name in enumerate("xy")}
    angles = {name: np.degrees(np.arccos(np.abs(axis[:, 0]).clip(0, 1))) for name, axis in axes.items()}
    caption = "Strokes show where the x and y of the tests point. Fibre angles count from x towards y."
    return mesh_plot(
        "frame", "The material's frame", caption, mesh, "angle to the mesh's x [deg]", angles, axes, Normalize(0, 90)
    )
