"""Draw the program's icon as prognosa.ico and prognosa.icns, in the folder given."""

import sys
from pathlib import Path

from PIL import Image
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QImage, QPainter
from PySide6.QtSvg import QSvgRenderer

from prognosa_resources import ICONS


def drawn(size: int, margin: float = 0) -> Image.Image:
    image = QImage(size, size, QImage.Format.Format_RGBA8888)
    image.fill(Qt.GlobalColor.transparent)
    start, side = size * margin, size * (1 - 2 * margin)
    with QPainter(image) as painter:
        QSvgRenderer(str(ICONS / "prognosa.svg")).render(painter, QRectF(start, start, side, side))
    return Image.frombytes("RGBA", (size, size), bytes(image.constBits()))


def write_icons(folder: Path) -> None:
    largest, *others = images = [drawn(size) for size in (256, 64, 48, 40, 32, 24, 20, 16)]
    largest.save(folder / "prognosa.ico", sizes=[image.size for image in images], append_images=others)
    # Icons in the Dock leave this much room.
    drawn(1024, margin=0.07).save(folder / "prognosa.icns")


if __name__ == "__main__":
    write_icons(Path(sys.argv[1]))
