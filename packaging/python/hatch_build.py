"""Tags the wheel for any Python 3 on one platform, since it holds a program and no extension module."""

import platform
import sys
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class PlatformTag(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        # On Linux, auditwheel then narrows this to the oldest glibc that runs the binary.
        system = "macosx_11_0" if sys.platform == "darwin" else "linux"
        build_data.update(pure_python=False, tag=f"py3-none-{system}_{platform.machine()}")
