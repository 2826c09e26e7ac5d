"""Files that ship with the program: icons, translations, the font and the worked examples."""

from pathlib import Path

ROOT = Path(__file__).parent
EXAMPLES = ROOT / "examples"
ICONS = ROOT / "icons"
PAGES = ROOT / "pages"
TRANSLATIONS = ROOT / "translations"
FONT = ROOT / "fonts" / "NotoSansSC-Regular.ttf"
FONT_FAMILY = "Noto Sans SC"
