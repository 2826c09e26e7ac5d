"""PyInstaller's hook, with only the plugins that are used, so that the libraries of the others are never collected."""

from pathlib import Path

from PyInstaller.utils.hooks.qt import add_qt6_dependencies

# Windows, the style sheet's SVG pictures, and on Linux file dialogs and the typing of Chinese.
_USED = {
    *("qwindows", "qcocoa", "qxcb", "qoffscreen", "qsvg", "qxdgdesktopportal"),
    *("composeplatforminputcontextplugin", "ibusplatforminputcontextplugin"),
}

hiddenimports, _plugins, datas = add_qt6_dependencies(__file__)
binaries = [(source, folder) for source, folder in _plugins if Path(source).stem.removeprefix("lib") in _USED]
