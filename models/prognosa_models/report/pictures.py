"""Draw each figure of a manuscript once, for its own file and for the pages."""

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

from PIL import Image

from prognosa_models.document.styling import FigureStyle
from prognosa_models.export.figures import Printed, encoded
from prognosa_models.progress import Progress
from prognosa_models.report.manuscript import Picture

_PAGE_DPI = 300


@dataclass(frozen=True)
class Drawn:
    content: bytes
    png: bytes
    width: float
    height: float
    """In millimetres."""


def draw_pictures(pictures: Sequence[Picture], style: FigureStyle, progress: Progress) -> dict[Picture, Drawn]:
    """One is compressed while the next is drawn."""
    vector_dpi = min(style.dpi, _PAGE_DPI)

    def compress(printed: Printed, image: Image.Image, vector: bytes) -> Drawn:
        factor = max((printed.dpi or 0) // _PAGE_DPI, 1)
        png = encoded(image.reduce(factor), "png", (printed.dpi or vector_dpi) / factor)
        return Drawn(vector or printed.content(image), png, printed.layout.width, printed.layout.height)

    found: list[Future[Drawn]] = []
    with ThreadPoolExecutor(1) as pool:
        for at, picture in enumerate(pictures):
            progress(at / len(pictures))
            printed = Printed.of(picture.plate, style)
            image, vector = printed.image(printed.dpi or vector_dpi), b"" if printed.dpi else printed.content()
            # At most two images are in memory.
            for earlier in found[-1:]:
                earlier.result()
            found.append(pool.submit(compress, printed, image, vector))
    return {picture: each.result() for picture, each in zip(pictures, found, strict=True)}
