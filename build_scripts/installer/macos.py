"""The Mac application's properties, and its disk image. PyInstaller signs the application itself.

numba runs code that it has just compiled, which a signed application may do only with entitlements.plist.
"""

import json
import os
import platform
import subprocess
import sys
from pathlib import Path

from common import OLDEST_MACOS, VERSION, WINDOWED, emptied, release, run, say

IDENTITY, PROFILE, KEYCHAIN = "MACOS_SIGNING_IDENTITY", "MACOS_NOTARY_PROFILE", "MACOS_NOTARY_KEYCHAIN"
IDENTIFIER = "org.prognosa.Prognosa"
IMAGE = release("macos", "-arm64.dmg")
_PROJECT = "org.prognosa.project"
INFO = {
    "CFBundleExecutable": WINDOWED,
    "CFBundleVersion": VERSION,
    "CFBundleDevelopmentRegion": "en",
    "CFBundleLocalizations": ["en", "zh-Hans"],
    "LSApplicationCategoryType": "public.app-category.medical",
    # PyInstaller would take it for a background program, because the folder also has a console one.
    "LSBackgroundOnly": False,
    "LSMinimumSystemVersion": OLDEST_MACOS,
    "NSHighResolutionCapable": True,
    "NSPrincipalClass": "NSApplication",
    "CFBundleDocumentTypes": [
        {
            "CFBundleTypeName": "Prognosa project",
            "CFBundleTypeIconFile": "prognosa.icns",
            "CFBundleTypeRole": "Editor",
            "LSHandlerRank": "Owner",
            "LSItemContentTypes": [_PROJECT],
        }
    ],
    "UTExportedTypeDeclarations": [
        {
            "UTTypeIdentifier": _PROJECT,
            "UTTypeDescription": "Prognosa project",
            "UTTypeConformsTo": ["public.data", "public.content"],
            "UTTypeTagSpecification": {"public.filename-extension": ["prognosa"]},
        }
    ],
}


def require_setup() -> None:
    if platform.machine() != "arm64":
        sys.exit("This needs a Mac with Apple silicon, and a Python for it: the pinned numba has no build for Intel.")
    if os.environ.get(PROFILE) and not os.environ.get(IDENTITY):
        sys.exit(f"Apple notarises only what is signed. Set {IDENTITY} as well as {PROFILE}.")


def pack(work: Path, out: Path) -> Path:
    stage, image = emptied(work / "image"), out / IMAGE
    application, identity, profile = stage / f"{WINDOWED}.app", os.environ.get(IDENTITY), os.environ.get(PROFILE)
    run("ditto", work / "frozen" / application.name, application)
    run("codesign", "--verify", "--deep", "--strict", application)
    if profile:
        # The application gets a ticket of its own, so that a copy out of the image opens without a network.
        run("ditto", "-c", "-k", "--keepParent", application, archive := work / "application.zip")
        _notarise(archive, application, profile)
    (stage / "Applications").symlink_to("/Applications")
    run("hdiutil", "create", "-ov", "-volname", WINDOWED, "-fs", "HFS+", "-format", "ULMO", "-srcfolder", stage, image)
    if identity:
        run("codesign", "--sign", identity, "--timestamp", image)
    if profile:
        _notarise(image, image, profile)
    else:
        say("It is not notarised, so macOS will ask each user to allow it")
    return image


def _notarise(upload: Path, stapled: Path, profile: str) -> None:
    keychain = os.environ.get(KEYCHAIN)
    account = ["--keychain-profile", profile, *(["--keychain", keychain] if keychain else [])]
    submit = ["xcrun", "notarytool", "submit", str(upload), *account, "--wait", "--output-format", "json"]
    # A refusal is told only in the answer, and not by the exit status.
    answer = json.loads(subprocess.check_output(submit))
    if answer["status"] != "Accepted":
        run("xcrun", "notarytool", "log", answer["id"], *account)
        sys.exit(f"Apple did not notarise {upload.name}. Its reasons are above.")
    run("xcrun", "stapler", "staple", stapled)
