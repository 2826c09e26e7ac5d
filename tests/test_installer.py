"""The quick parts of the installers. build_scripts/installer/trial.py tries the real ones."""

import importlib
import os
import plistlib
import sys
from pathlib import Path

import pytest
from PIL import Image

import prognosa_models
from prognosa import cli, frozen
from prognosa_models.project.archive import SUFFIX
from prognosa_models.stats.kernels import compiled
from prognosa_resources import ROOT

FOLDER = Path(__file__).parents[1] / "build_scripts/installer"


@pytest.fixture
def script(monkeypatch):
    monkeypatch.syspath_prepend(FOLDER)
    return importlib.import_module


def test_the_source_of_every_compiled_loop_is_collected(script):
    contents, wrapper = script("contents"), compiled(print).__code__
    found = contents.modules(Path(prognosa_models.__file__).parents[1])
    loops = {
        value.__module__
        for name in found
        for value in vars(importlib.import_module(name)).values()
        if getattr(value, "__code__", None) is wrapper
    }
    assert len(loops) > 3 and {*contents.with_loops(found)} == loops


def test_trimming_keeps_what_chinese_needs(script):
    kept = [r"PySide6\translations\qtbase_zh_CN.qm", "babel/locale-data/zh_Hans_CN.dat", "VCRUNTIME140.dll"]
    gone = ["PySide6/Qt/translations/qt_de.qm", "babel/locale-data/fr.dat", r"PySide6\opengl32sw.dll", "ucrtbase.dll"]
    assert [name for name, *_ in script("contents").used((name, "", "DATA") for name in kept + gone)] == kept


def test_pictures_are_of_the_kinds_that_the_trimmed_qt_reads():
    assert not {path.suffix.lower() for path in ROOT.rglob("*")} & {".jpg", ".jpeg", ".gif", ".webp", ".tif", ".ico"}


def test_a_library_that_only_wine_has_or_that_is_out_of_reach_is_noticed(script):
    imports = {
        "python312.dll": ["KERNEL32.dll"],
        "PySide6/MSVCP140.dll": [],
        "PySide6/plugins/platforms/qwindows.dll": ["msvcp140.dll"],
        "llvmlite/llvmlite.dll": ["MSVCP140.dll", "python312.dll"],
    }
    lacking = script("contents").lacking_on_windows([(name, name, "BINARY") for name in imports], imports.get)
    assert lacking == [r"msvcp140.dll for llvmlite\llvmlite.dll"]


def test_the_uninstaller_names_each_file_before_its_folder(script, tmp_path):
    (tmp_path / "lib/a").mkdir(parents=True)
    (tmp_path / "lib/a/$1.dll").touch()
    assert script("windows").removals(tmp_path).splitlines() == [
        r'!insertmacro Remove "$INSTDIR\lib\a\$$1.dll"',
        r'RMDir "$INSTDIR\lib\a"',
        r'RMDir "$INSTDIR\lib"',
    ]


def test_icons(script, tmp_path):
    script("icons").write_icons(tmp_path)
    with Image.open(tmp_path / "prognosa.ico") as windows, Image.open(tmp_path / "prognosa.icns") as mac:
        assert {(16, 16), (256, 256)} <= windows.info["sizes"] and mac.size == (1024, 1024)
        assert windows.getpixel((128, 30)) == (0x0B, 0x6A, 0xA8, 255) and windows.getpixel((0, 0))[3] == 0


def test_notices_reproduce_licences_and_refuse_a_file_without_one(script, tmp_path):
    text = script("notices").text
    written = text([Image.__file__])
    assert "Secret Labs AB" in written and "GNU LESSER GENERAL PUBLIC LICENSE" in written and "Open Font" in written
    assert "\nnumba " not in written
    (stray := tmp_path / "stray.dll").touch()
    with pytest.raises(SystemExit, match=r"stray\.dll"):
        text([str(stray)])


def test_the_mac_application_declares_projects_and_may_compile(script):
    info = plistlib.loads(plistlib.dumps(script("macos").INFO))
    (declared,), (opened,) = info["UTExportedTypeDeclarations"], info["CFBundleDocumentTypes"]
    assert declared["UTTypeTagSpecification"]["public.filename-extension"] == [SUFFIX[1:]]
    assert opened["LSItemContentTypes"] == [declared["UTTypeIdentifier"]]
    assert plistlib.loads((FOLDER / "entitlements.plist").read_bytes())["com.apple.security.cs.allow-jit"]


@pytest.mark.parametrize(
    ("identity", "profile", "steps"),
    [
        ("", "", ["create"]),
        ("Us", "", ["create", "--sign"]),
        ("Us", "ours", ["submit", "staple", "create", "--sign", "submit", "staple"]),
    ],
)
def test_the_image_is_signed_and_notarised_only_with_credentials(
    script, monkeypatch, tmp_path, identity, profile, steps
):
    macos, words = script("macos"), []
    monkeypatch.setattr(macos, "run", lambda *command: words.extend(command))
    monkeypatch.setattr(macos.subprocess, "check_output", lambda it: words.extend(it) or '{"status": "Accepted"}')
    monkeypatch.setenv(macos.IDENTITY, identity)
    monkeypatch.setenv(macos.PROFILE, profile)
    macos.pack(tmp_path, tmp_path)
    assert [word for word in words if word in ("create", "--sign", "submit", "staple")] == steps
    if profile:
        monkeypatch.setattr(macos.subprocess, "check_output", lambda _: '{"status": "Invalid", "id": "1"}')
        with pytest.raises(SystemExit, match="did not notarise"):
            macos.pack(tmp_path, tmp_path)


def test_each_frozen_program_has_its_own_cache_and_can_print_without_a_console(monkeypatch, tmp_path):
    monkeypatch.setattr(os, "environ", {"PROGNOSA_HOME": str(tmp_path)})
    monkeypatch.setattr(cli, "main", lambda: sys.stdout.write("中文"))
    for name in ("Prognosa", "prognosa-cli"):
        monkeypatch.setattr(sys, "executable", f"{name}.exe")
        monkeypatch.setattr(sys, "stdout", None)
        assert frozen.main() == 2 and os.environ["NUMBA_CACHE_DIR"] == str(tmp_path / "cache" / name)
        sys.stdout.close()
