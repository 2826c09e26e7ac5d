# One folder with two programs, from the installed wheel. build.py runs this in its working folder.
import os
import sys
import sysconfig
from pathlib import Path

sys.path.append(SPECPATH)
import contents
import macos
import notices
import windows
from common import CONSOLE, HERE, LIBRARY, VERSION, WINDOWED
from PyInstaller.depend.bindepend import get_imports
from PyInstaller.utils.hooks import collect_data_files

sys.path.remove(SPECPATH)
ours = contents.modules(Path(sysconfig.get_path("purelib")))
found = Analysis(
    [str(HERE / "entry.py")],
    datas=collect_data_files("prognosa_resources"),
    hiddenimports=[*ours],
    excludes=contents.UNUSED_MODULES,
    hookspath=[str(HERE / "hooks")],
    hooksconfig={"matplotlib": {"backends": ["Agg", "PDF", "SVG"]}},
    # python-docx looks for its templates in parts/../templates, which outside Windows needs that folder to exist.
    module_collection_mode=dict.fromkeys([*contents.with_loops(ours), "docx.parts"], "py"),
)
binaries, datas = contents.used(found.binaries), contents.used(found.datas)
if sys.platform == "win32":
    if lacking := contents.lacking_on_windows(binaries, lambda path: (name for name, _ in get_imports(path))):
        sys.exit("\n  ".join(["These would be missing on a plain Windows:", *lacking]))

notice = Path(workpath, notices.NAME)
sources = [source for _, source, kind in (*found.pure, *binaries, *datas) if kind != "SYMLINK"]
notice.write_text(notices.text(sources), encoding="utf-8")
datas.append((notices.NAME, str(notice), "DATA"))

archive = PYZ(found.pure)
icon = str(Path("icons", "prognosa.icns" if sys.platform == "darwin" else "prognosa.ico").resolve())


def program(name, console):
    details = {"icon": icon, "version": windows.version_information(name)} if sys.platform == "win32" else {}
    return EXE(
        archive,
        found.scripts,
        # numba compiles again when the executable has changed. So it must change with the loops, which are outside it.
        [(f"X prognosa_sources={contents.digest(ours)}", None, "OPTION")],
        name=name,
        console=console,
        exclude_binaries=True,
        contents_directory=LIBRARY,
        upx=False,
        codesign_identity=os.environ.get(macos.IDENTITY) or None,
        entitlements_file=str(HERE / "entitlements.plist"),
        **details,
    )


folder = COLLECT(program(WINDOWED, False), program(CONSOLE, True), binaries, datas, name=WINDOWED, upx=False)
if sys.platform == "darwin":
    BUNDLE(
        folder,
        name=f"{WINDOWED}.app",
        icon=icon,
        bundle_identifier=macos.IDENTIFIER,
        version=VERSION,
        info_plist=macos.INFO,
    )
