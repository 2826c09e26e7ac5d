"""A figure as the bytes of a file: TIFF, PNG, PDF or SVG."""

import io
import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import accumulate
from threading import Lock

import matplotlib
from matplotlib import font_manager
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure as Canvas
from PIL import Image, TiffTags
from PIL import TiffImagePlugin as tiff

from prognosa_models.document.figures import Plate
from prognosa_models.document.styling import FigureStyle
from prognosa_models.export.drawing import MM_PER_INCH, Layout, draw
from prognosa_models.messages import InputError, Text, msg
from prognosa_resources import FONT, FONT_FAMILY

SUFFIXES = {"tiff": ".tif", "png": ".png", "pdf": ".pdf", "svg": ".svg"}
_MOST_PIXELS, _LONGEST_SIDE, _BAND_PIXELS = 130e6, 60_000, 500_000
# In millimetres: an A4 page within its margins.
_PAGE_HEIGHT = 250
_SETTINGS = {
    "axes.titlesize": "medium",
    "axes.linewidth": 0.6,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "text.parse_math": False,
    # Without hinting, text takes the same room at every resolution, and so a preview is true.
    "text.hinting": "no_hinting",
    "pdf.fonttype": 42,
    "svg.fonttype": "path",
}
# matplotlib's settings and fonts are shared between threads.
_drawing = Lock()
font_manager.fontManager.addfont(FONT)
logging.getLogger("matplotlib.font_manager").setLevel(logging.ERROR)


def fonts() -> list[str]:
    """Those of this computer, and matplotlib's that are for text."""
    own = matplotlib.get_data_path()
    found = (
        f.name
        for f in font_manager.fontManager.ttflist
        if not f.fname.startswith(own) or f.name in ("DejaVu Sans", "DejaVu Serif")
    )
    return sorted({*found} - {FONT_FAMILY})


@contextmanager
def _canvas(layout: Layout, style: FigureStyle) -> Iterator[Canvas]:
    if style.font not in (None, FONT_FAMILY, *fonts()):
        raise InputError("The font “{name}” is not on this computer. Choose another.", name=style.font).about("font")
    own = {"font.family": [*filter(None, [style.font]), FONT_FAMILY, "DejaVu Sans"], "font.size": layout.size}
    with _drawing, matplotlib.rc_context(_SETTINGS | own):  # type: ignore[arg-type]
        yield draw(layout, style)


@dataclass(frozen=True)
class Printed:
    layout: Layout
    style: FigureStyle

    @staticmethod
    def of(plate: Plate, style: FigureStyle) -> Printed:
        return Printed(Layout.of(plate, style), style)

    def _reachable(self, dpi: int) -> int:
        width, height = self.layout.width / MM_PER_INCH, self.layout.height / MM_PER_INCH
        return int(min(dpi, math.sqrt(_MOST_PIXELS / width / height), _LONGEST_SIDE / height))

    @property
    def dpi(self) -> int | None:
        return self._reachable(self.style.dpi) if self.style.applies("dpi") else None

    @property
    def compromises(self) -> list[Text]:
        """Where it is not as asked for, or not fit for a page."""
        small = msg("The text is reduced to {size} pt, or it would not fit this width.", size=self.layout.size)
        coarse = msg("The figure is so large that its resolution is reduced to {dpi} dpi.", dpi=self.dpi)
        tall = msg("At {height} mm the figure is taller than a page.", height=round(self.layout.height))
        return [
            *[small] * (self.layout.size < self.style.size),
            *[coarse] * (self.dpi not in (None, self.style.dpi)),
            *[tall] * (self.layout.height > _PAGE_HEIGHT),
        ]

    def image(self, dpi: int) -> Image.Image:
        with _canvas(self.layout, self.style) as canvas:
            canvas.set_dpi(self._reachable(dpi))
            pixels = FigureCanvasAgg(canvas)
            pixels.draw()  # type: ignore[no-untyped-call]
            image = Image.frombuffer("RGBA", pixels.get_width_height(), pixels.buffer_rgba(), "raw", "RGBA", 0, 1)  # type: ignore[no-untyped-call]
            return image.convert("L" if self.style.greyscale else "RGB")

    def content(self, image: Image.Image | None = None) -> bytes:
        """`image` is the one at its resolution, if that has been drawn already."""
        if self.dpi:
            return encoded(image or self.image(self.dpi), self.style.format, self.dpi)
        with _canvas(self.layout, self.style) as canvas:
            canvas.savefig(file := io.BytesIO(), format=self.style.format)
        return file.getvalue()


def encoded(image: Image.Image, kind: str, dpi: float) -> bytes:
    if kind == "tiff":
        return _tiff(image, dpi)
    image.save(file := io.BytesIO(), "PNG", dpi=(dpi, dpi), compress_level=3)
    return file.getvalue()


def _tiff(image: Image.Image, dpi: float) -> bytes:
    """With LZW, a band at a time: Pillow holds up every other thread for as long as it compresses."""
    rows, strips = 1 + _BAND_PIXELS // image.width, []
    for top in range(0, image.height, rows):
        band = image.crop((0, top, image.width, min(top + rows, image.height)))
        band.save(file := io.BytesIO(), "TIFF", dpi=(dpi, dpi), compression="tiff_lzw", strip_size=2**30)
        tags = tiff.TiffImageFile(io.BytesIO(file.getvalue())).tag_v2
        strips.append(file.getvalue()[tags[tiff.STRIPOFFSETS][0] :][: tags[tiff.STRIPBYTECOUNTS][0]])
    sizes = (*map(len, strips),)
    tags.update({tiff.IMAGELENGTH: image.height, tiff.ROWSPERSTRIP: rows, tiff.STRIPBYTECOUNTS: sizes})
    # Pillow counts these from the end of the tags.
    tags[tiff.STRIPOFFSETS] = (*accumulate(sizes[:-1], initial=0),)
    for wide in (tiff.IMAGELENGTH, tiff.ROWSPERSTRIP, tiff.STRIPBYTECOUNTS, tiff.STRIPOFFSETS):
        tags.tagtype[wide] = TiffTags.LONG
    tags.save(file := io.BytesIO())
    return b"".join([file.getvalue(), *strips])
