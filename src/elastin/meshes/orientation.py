"""The local axes of an Abaqus *Orientation."""

import numpy as np
import scipy  # loads each subpackage at its first use, so that bad input is refused sooner

from elastin.meshes.keywords import Card
from elastin.support import Array


def triad(first: Array, towards_second: Array) -> Array:
    """Right-handed frames (n, 3, 3), as columns, from their first axes and vectors in their first two axes' plane.

    NaN where the two are parallel.
    """
    third = np.cross(first, towards_second)
    axes = np.stack(np.broadcast_arrays(first, np.cross(third, first), third), axis=-1)
    lengths = np.linalg.norm(axes, axis=-2, keepdims=True)
    apart = lengths[..., 2:] > 1e-9 * lengths[..., :1] * np.linalg.norm(towards_second, axis=-1)[..., None, None]
    return axes / np.where(apart, lengths, np.nan)


def local_axes(card: Card, points: Array, degrees: Array, centres: Array, surface: Array) -> Array:
    """Frames (n, 3, 3) from each element's defining `points` a, b and c (n, 9) and its additional rotation.

    For a `surface` element, the axis of that rotation is its normal, and the next axis its first direction.
    """
    a, b, c = np.split(points, 3, axis=1)
    system = card.name("SYSTEM", "RECTANGULAR").replace(" ", "")
    if card.name("DEFINITION", "COORDINATES") not in ("COORDINATES", "NODES") or system not in _SYSTEMS:
        raise card.error("is defined in a way that Elastin cannot evaluate. Give it by coordinates or a distribution")
    frames = _SYSTEMS[system](a, b, c, centres)
    word = card.words(1)[0] if len(card.lines) > 1 else ""
    if word.rstrip("0").rstrip(".") not in ("", "1", "2", "3"):
        raise card.error(f"rotates about the axis {word[:20]!r}. Give 1, 2 or 3", 1)
    axis = int(word[0]) - 1 if word.strip("0.") else 0
    turns = np.outer(np.nan_to_num(degrees), np.eye(3)[axis])
    frames = frames @ scipy.spatial.transform.Rotation.from_rotvec(turns, degrees=True).as_matrix()
    cycled = np.roll(frames, 2 - axis, axis=-1) if word else frames
    return np.where(surface[:, None, None], cycled, frames)


_SYSTEMS = {
    "RECTANGULAR": lambda a, b, c, x: triad(a - c, b - c),
    "ZRECTANGULAR": lambda a, b, c, x: np.roll(triad(a - c, b - c), -1, axis=-1),
    "CYLINDRICAL": lambda a, b, c, x: np.roll(triad(b - a, x - a), -1, axis=-1),
    "SPHERICAL": lambda a, b, c, x: triad(x - a, np.cross(b - a, x - a)),
}
