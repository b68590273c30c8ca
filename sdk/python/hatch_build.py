"""Builds the Go engine into the package, which takes Go and a C compiler."""

import os
import shutil
import subprocess
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

FLAGS = ["-trimpath", "-gcflags=all=-dwarf=false", "-ldflags=-s -w"]


class EngineHook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if shutil.which("go") is None:
            raise RuntimeError("building Cistern from source needs Go: install it, or use a wheel")
        library = Path(self.root, "src", "cistern", "libcistern.so")
        build = ["go", "build", "-buildmode=c-shared", *FLAGS, "-o", str(library)]
        environment = {**os.environ, "CGO_ENABLED": "1"}
        subprocess.run(build, cwd=Path(self.root, "engine"), env=environment, check=True)
        library.with_suffix(".h").unlink()
        build_data["artifacts"].append("src/cistern/libcistern.so")
        build_data["pure_python"] = False
        # The package calls the library through ctypes, so one wheel serves every Python.
        platform = sysconfig.get_platform().replace("-", "_").replace(".", "_")
        build_data["tag"] = f"py3-none-{platform}"
