"""Finds a Vulkan driver for the GPU accelerator on a machine that may have no GPU."""

import ctypes
import os
import shutil
from functools import cache
from pathlib import Path

_LOADER, _MANIFEST = "libvulkan.so.1", "vk_swiftshader_icd.json"


@cache
def offer_software_driver() -> None:
    """Adds chromium's SwiftShader to the system's drivers. The accelerator prefers a real GPU."""
    if not (folder := _chromium_folder()):
        return
    # The loader ignores the first if the user has chosen drivers, as with VK_DRIVER_FILES.
    os.environ.setdefault("VK_ADD_DRIVER_FILES", str(folder / _MANIFEST))
    os.environ.setdefault("VK_LOADER_DRIVERS_DISABLE", "*lvp*")  # Mesa's, which may be too old.
    # Once it is loaded, the accelerator's own search by name finds it.
    ctypes.CDLL(str(folder / _LOADER) if (folder / _LOADER).exists() else _LOADER)


def _chromium_folder() -> Path | None:
    if not (launcher := shutil.which("chromium")):
        return None
    beside = Path(launcher).resolve().parent
    folders = beside, beside.parent / "lib" / "chromium"
    return next((folder for folder in folders if (folder / _MANIFEST).exists()), None)
