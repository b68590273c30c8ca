"""Builds the Go engine into the package, which takes Go and a C compiler."""

import os
import shlex
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

FLAGS = ["-trimpath", "-gcflags=all=-dwarf=false", "-ldflags=-s -w"]
LIBRARY = "src/cistern/libcistern.so"


class EngineHook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        repository = Path(self.root, "..", "..").resolve()
        self._check_needs(repository)
        library = Path(self.root, LIBRARY)
        self._run("go", "build", "-buildmode=c-shared", *FLAGS, "-o", library)
        library.with_suffix(".h").unlink(missing_ok=True)
        build_data["artifacts"].append(LIBRARY)

        self._licences = tempfile.TemporaryDirectory()
        self._run(repository / "tools" / "release" / "licences", self._licences.name, ".")
        build_data["extra_metadata"][self._licences.name] = "licences"
        build_data["extra_metadata"][str(repository / "LICENSE")] = "LICENSE"

        build_data["pure_python"] = False
        # The package calls the library through ctypes, so one wheel serves every Python.
        platform = sysconfig.get_platform().replace("-", "_").replace(".", "_")
        build_data["tag"] = f"py3-none-{platform}"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._licences.cleanup()

    def _check_needs(self, repository: Path) -> None:
        if not (repository / "go.mod").exists():
            raise _lacking("its whole repository, and not only sdk/python")
        if shutil.which("go") is None:
            raise _lacking("Go, and there is no go on PATH")
        compiler = shlex.split(self._run("go", "env", "CC"))[0]
        if shutil.which(compiler) is None:
            raise _lacking(f"a C compiler, and there is no {compiler} on PATH (CC names another)")

    def _run(self, *command: str | Path) -> str:
        environment = {**os.environ, "CGO_ENABLED": "1"}
        engine = Path(self.root, "engine")
        return subprocess.check_output(command, cwd=engine, env=environment, text=True)


def _lacking(need: str) -> SystemExit:
    """With no traceback, the message is the last line of what pip shows."""
    return SystemExit(f"Building Cistern from source needs {need}. A release's wheel does not.")
