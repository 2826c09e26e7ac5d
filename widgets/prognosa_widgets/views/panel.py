"""Draw one panel of a figure on screen. It knows marks and axes, and nothing of statistics."""

from collections.abc import Iterator, Sequence
from html import escape
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtGui import QColor, QFont, QFontMetrics, QPainterPath, QPen, QWheelEvent
from PySide6.QtWidgets import QApplication, QGraphicsPathItem

from prognosa_models.document.figures import (
    BAND_OPACITY,
    PALETTE,
    Band,
    Colour,
    Label,
    Line,
    Mark,
    Panel,
    Points,
    Ticks,
)
from prognosa_widgets.theme import DARK, colours

PIXELS_PER_MM = 3.9
_SYMBOLS = {"circle": "o", "square": "s", "diamond": "d"}
_ARROWHEADS = {"left": (-1, 0), "right": (1, 0), "down": (0, 1)}


def colour_of(colour: Colour, palette: Sequence[str] = PALETTE) -> QColor:
    if not isinstance(colour, int):
        return QColor(getattr(colours(), colour))
    return QColor(palette[colour % len(palette)]).lighter(135 if colours() is DARK else 100)


def _font() -> QFont:
    font = QApplication.font()
    font.setPixelSize(12)
    return font


def _text_width(ticks: Ticks) -> int:
    metrics = QFontMetrics(_font())
    return max((metrics.horizontalAdvance(str(text)) for _, text in ticks), default=0)


def left_margin(panel: Panel) -> int:
    return _text_width(panel.y.ticks) + (34 if panel.y.label else 14)


class PanelView(pg.PlotWidget):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(background=colours().paper, enableMenu=False)
        self.setAntialiasing(True)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.plotItem.setMouseEnabled(False, False)
        self.plotItem.hideButtons()
        self.plotItem.setRange(xRange=(0, 1), yRange=(0, 1), padding=0)
        self.plotItem.setContentsMargins(0, 6, 18, 2)
        self.panel: Panel | None = None
        self._items: list[Any] = []

    def draw(self, panel: Panel, margin: int = 0, palette: Sequence[str] = PALETTE) -> None:
        list(self.drawing(panel, margin, palette))

    def drawing(self, panel: Panel, margin: int, palette: Sequence[str]) -> Iterator[None]:
        """A mark at a time. Panels with the same `margin` line up."""
        self.panel, plot, ink = panel, self.plotItem, colours().ink
        sides = (("bottom", panel.x, panel.x.ticks), ("left", panel.y, panel.y.ticks), ("right", panel.y, panel.right))
        for side, axis, ticks in sides:
            drawn, lined = plot.getAxis(side), axis.line and side != "right"
            plot.showAxis(side, side != "right" or bool(ticks))
            drawn.enableAutoSIPrefix(False)
            drawn.setStyle(tickFont=_font(), tickLength=4 * lined, tickAlpha=255 * lined, hideOverlappingLabels=40)
            drawn.setStyle(textFillLimits=[(0, 99)], tickTextOffset=4)
            drawn.setPen(pg.mkPen(colours().muted) if lined else pg.mkPen(None))
            drawn.setTextPen(ink)
            drawn.setTicks([[(float(axis.place(value)[0]), str(text)) for value, text in ticks]])
            if side != "right":
                drawn.setLabel(escape(str(axis.label)), **{"color": ink, "font-size": "12px"})
        plot.getAxis("left").setWidth(max(margin, left_margin(panel)))
        plot.getAxis("bottom").setHeight(22 * bool(panel.x.ticks) + 22 * bool(panel.x.label))
        if panel.right:
            plot.getAxis("right").setWidth(_text_width(panel.right) + 10)
        plot.setTitle(escape(str(panel.title)).replace("\n", "<br>") if panel.title else None, color=ink, size="12px")
        for item in self._items:
            plot.vb.removeItem(item)
        self._items = []
        for layer, mark in enumerate(panel.marks):
            yield
            self._items.append(item := _item(panel, mark, colour_of(mark.colour, palette)))
            item.setZValue(layer)
            plot.vb.addItem(item, ignoreBounds=True)

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.EnabledChange:
            self.plotItem.setOpacity(1 if self.isEnabled() else 0.35)
        super().changeEvent(event)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


def _filled(path: QPainterPath, colour: QColor) -> QGraphicsPathItem:
    item = QGraphicsPathItem(path)
    item.setPen(QPen(Qt.PenStyle.NoPen))
    item.setBrush(colour)
    return item


def _arrowhead(across: int, down: int) -> QPainterPath:
    """Its tip is the middle of the unit square in which a symbol is drawn."""
    path = QPainterPath()
    for side in (-0.25, 0.25):
        path.lineTo(side * down - across / 2, side * across - down / 2)
    path.closeSubpath()
    return path


def _item(panel: Panel, mark: Mark, colour: QColor) -> Any:
    x, y = panel.x.place, panel.y.place
    if isinstance(mark, Line):
        pen = pg.mkPen(colour, width=1 if mark.thin else 2, dash=[4, 3] if mark.dashed else None)
        return pg.PlotCurveItem(x(mark.x), y(mark.y), pen=pen, connect="finite", antialias=True)
    if isinstance(mark, Points):
        symbol = _SYMBOLS.get(mark.shape) or _arrowhead(*_ARROWHEADS[mark.shape])
        size = mark.size * {"circle": 1.5, "square": 1.5, "diamond": 2}.get(mark.shape, 3)
        return pg.ScatterPlotItem(x(mark.x), y(mark.y), symbol=symbol, size=size, pen=None, brush=colour)
    if isinstance(mark, Label):
        text = pg.TextItem(str(mark.text), colour, anchor=(mark.anchor[0], 1 - mark.anchor[1]))
        text.setFont(_font())
        text.textItem.document().setDocumentMargin(0)
        text.setPos(x(mark.x)[0], y(mark.y)[0])
        return text
    if isinstance(mark, Band):
        across, low, high = x(mark.x), y(mark.low), y(mark.high)
        known = np.isfinite(low + high)
        across, low, high = across[known], low[known], high[known]
        colour.setAlphaF(BAND_OPACITY * 1.2)
        return _filled(pg.arrayToQPath(np.append(across, across[::-1]), np.append(low, high[::-1])), colour)
    path = QPainterPath()
    for left, right, bottom, top in np.broadcast(x(mark.left), x(mark.right), y(mark.bottom), y(mark.top)):
        path.addRect(left, bottom, right - left, top - bottom)
    return _filled(path, colour)


class HandlePanel(PanelView):
    """A panel with upright lines that can be dragged along its x axis."""

    dragged = Signal(int, float)

    def __init__(self) -> None:
        super().__init__()
        self.handles: list[Any] = []

    def place_handles(self, values: Sequence[float]) -> None:
        while len(self.handles) > len(values):
            self.plotItem.vb.removeItem(self.handles.pop())
        while len(self.handles) < len(values):
            pens = {"pen": pg.mkPen(colour_of(1), width=2), "hoverPen": pg.mkPen(colour_of(1), width=4)}
            handle = pg.InfiniteLine(movable=True, bounds=(0.005, 0.995), **pens)
            handle.addMarker("o", position=0.97, size=7)
            handle.setCursor(Qt.CursorShape.SizeHorCursor)
            handle.sigDragged.connect(self._dragged)
            handle.setZValue(1000)
            self.plotItem.vb.addItem(handle, ignoreBounds=True)
            self.handles.append(handle)
        for handle, value in zip(self.handles, values, strict=True):
            if self.panel and not handle.moving:
                handle.setValue(float(self.panel.x.place(value)[0]))

    def _dragged(self, handle: Any) -> None:
        if self.panel:
            self.dragged.emit(self.handles.index(handle), float(self.panel.x.value(handle.value())))
