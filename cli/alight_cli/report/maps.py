"""Trails and places, seen from above or from the side. Metres."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PatchCollection
from matplotlib.colors import to_rgb
from matplotlib.patches import Circle, Polygon
from numpy.typing import ArrayLike

from alight.core.grid import Grid
from alight.evaluation.results import Scene
from alight.geometry import Array
from alight_cli.report.page import Key
from alight_cli.report.plots import GREEN, GREY, INK, LIGHT, ORANGE, RED, SEEN, canvas, svg_of

_MOST_VECTOR_POINTS = 3000  # More are drawn into an image, to keep the page small and quick.
_MARGIN, _WIDE_MARGIN, _LEAST_SPAN = 0.4, 1.5, 3.0
_SHAPES = {"●": "o", "▲": "^", "✕": "x", "■": "s", "★": "*", "◆": "D"}

START, GOAL = Key("start", INK, "●"), Key("goal", GREEN, "★")
COLLISION, TAKEOVER = Key("collision", RED, "✕"), Key("takeover", ORANGE, "▲")
TIMEOUT = Key("out of time", GREY, "■")
SOLID, FREE = Key("occupied", INK, "■"), Key("free", "#dde3ea", "■")


class Layer(NamedTuple):
    """A line, or markers if its key has a sign."""

    key: Key
    points: Array
    """(n, 2 or 3). A row of NaN lifts the pen."""


def joined(lines: Sequence[ArrayLike]) -> Array:
    """Lines (n, 2 or 3) as one layer's points."""
    arrays = [np.asarray(line, float) for line in lines]
    parts = [part for line in arrays for part in (line, np.full((1, line.shape[1]), np.nan))]
    return np.vstack(parts) if parts else np.empty((0, 3))


def keys_of(layers: Sequence[Layer]) -> list[Key]:
    """Of those that show, lines first."""
    shown = dict.fromkeys(layer.key for layer in layers if np.isfinite(layer.points).any())
    return sorted(shown, key=lambda key: bool(key.sign))


def map_plot(
    layers: Sequence[Layer],
    scene: Scene | None = None,
    returns: Array | None = None,
    is_wide: bool = False,
    from_the_side: bool = False,
    floor: tuple[Grid, Array] | None = None,
) -> str:
    """`returns` (n, 2) are where a sensor saw something, and `floor` is a map with its free
    cells. The view holds that and all layers."""
    columns = [0, 2] if from_the_side else [0, 1]
    shown = [Layer(key, points[:, columns]) for key, points in layers if len(points)]
    has_surroundings = is_wide and (scene is not None or returns is not None)
    margin = _WIDE_MARGIN if has_surroundings else _MARGIN
    held = [layer.points for layer in shown] + ([floor[0].corners()] if floor else [])
    centre, span = _view(np.vstack(held), 0.0 if floor else margin)
    width = 4.6 if is_wide else 3.5
    shape = float(np.clip(span[1] / span[0], 0.45, 1.1)) if is_wide else 0.85
    half = max(span[0], span[1] / shape) / 2 * np.array([1, shape])
    with canvas(width, 0.87 * width * shape + 0.45) as axes:
        if floor is not None:
            _draw_floor(axes, *floor)
        if scene is not None:
            _draw_scene(axes, scene)
        if returns is not None:
            axes.plot(*returns.T, "s", color=SEEN, markersize=1.1, mew=0, rasterized=True)
        for layer in shown:
            _draw_layer(axes, layer)
        low, high = centre - half, centre + half
        axes.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), aspect="equal")
        axes.set(xlabel="x, m", ylabel="height, m" if from_the_side else "y, m")
        return svg_of(axes)


def _view(points: Array, margin: float) -> tuple[Array, Array]:
    """The centre and the size."""
    low, high = np.nanmin(points, axis=0), np.nanmax(points, axis=0)
    return (low + high) / 2, np.maximum(1.05 * (high - low) + 2 * margin, _LEAST_SPAN)


def _draw_floor(axes: Axes, grid: Grid, is_free: Array) -> None:
    colours = np.array([to_rgb(each) for each in ("white", FREE.colour, SOLID.colour)])
    (left, bottom), _, (right, top), _ = grid.corners()
    image = colours[np.where(grid.solid, 2, is_free)]
    axes.imshow(image, origin="lower", extent=(left, right, bottom, top))


def _draw_scene(axes: Axes, scene: Scene) -> None:
    shapes = [Circle((x, y), radius) for x, y, radius in scene.circles]
    outlines = [Polygon(np.array(corners)) for corners in scene.polygons]
    solids = PatchCollection([*shapes, *outlines], color=LIGHT, linewidth=0.5)
    solids.set_rasterized(len(shapes) + len(outlines) > 60)
    axes.add_collection(solids)
    walls = np.full((len(scene.walls), 3, 2), np.nan)
    walls[:, :2] = np.reshape(scene.walls, (-1, 2, 2))
    is_dense = 3 * len(walls) > _MOST_VECTOR_POINTS
    axes.plot(*walls.reshape(-1, 2).T, color=GREY, linewidth=0.7, rasterized=is_dense)


def _draw_layer(axes: Axes, layer: Layer) -> None:
    (_, colour, sign), points = layer
    if not sign:
        is_dense = len(points) > _MOST_VECTOR_POINTS
        width, alpha = (0.7, 0.6) if is_dense else (1.3, 0.85)
        axes.plot(*points.T, color=colour, linewidth=width, alpha=alpha, rasterized=is_dense)
        return
    size = {"★": 10, "✕": 7, "▲": 7}.get(sign, 5) * (0.65 if len(points) > 40 else 1)
    edge, edge_width = (colour, size / 3.5) if sign == "✕" else ("white", 0.5)
    style: dict[str, Any] = {"color": colour, "ms": size, "mec": edge, "mew": edge_width}
    axes.plot(*points.T, _SHAPES[sign], rasterized=len(points) > 300, **style)
