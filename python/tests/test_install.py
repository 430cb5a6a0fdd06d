"""The package as a user gets it, in a fresh environment outside the checkout.

A release build takes minutes, so `make test` packs the debug binary as maturin would.
`make test-wheel` runs the same tests on the real wheel, and on an install from git.
"""

import os
import re
import subprocess
import sys
import tempfile
import venv
import zipfile
from collections.abc import Iterator
from pathlib import Path

import pytest

import mlir_atomics

ROOT = Path(__file__).parents[2]
HISTOGRAM = ROOT / "examples/histogram.mlir"
PIP = [sys.executable, "-m", "pip", "--disable-pip-version-check", "--quiet"]


def pack_debug_wheel(folder: Path) -> Path:
    maturin = Path(sys.executable).with_name("maturin")
    describe = ["pep517", "write-dist-info", "--metadata-directory", str(folder)]
    subprocess.run([maturin, *describe], cwd=ROOT, check=True)
    (info,) = folder.glob("*.dist-info")
    package, data = ROOT / "python/mlir_atomics", ROOT / "python/packaging/data"
    files = {f"{info.stem}.data/scripts/dialect-opt": mlir_atomics.tool_path()}
    for name, source in [
        (info.name, info),
        (package.name, package),
        (f"{info.stem}.data", data),
    ]:
        for file in source.rglob("*"):
            if file.is_file() and file.suffix != ".pyc":
                files[f"{name}/{file.relative_to(source)}"] = file
    wheel = folder / f"{info.stem}-py3-none-any.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        for name, file in files.items():
            archive.write(file, name)
        archive.writestr(f"{info.name}/RECORD", "".join(f"{n},,\n" for n in files))
    return wheel


class Installation:
    """A virtual environment that has only our package, and only its own programs."""

    def __init__(self, folder: Path, requirement: str) -> None:
        self.folder, self.programs = folder, folder / "an env/bin"
        venv.create(self.programs.parent, symlinks=True)
        environment = {k: v for k, v in os.environ.items() if k != "PYTHONPATH"}
        install = ["--python", str(self.programs / "python"), "install", requirement]
        subprocess.run([*PIP, *install], cwd=folder, env=environment, check=True)

    def run(self, *command: str | Path, **variables: str) -> str:
        environment = {"PATH": str(self.programs), **variables}
        return subprocess.check_output(
            command, cwd=self.folder, env=environment, text=True
        )


@pytest.fixture(scope="module")
def installed() -> Iterator[Installation]:
    # pytest would keep its own temporary folders, and these are large.
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        requirement = os.environ.get("INSTALL_FROM") or str(pack_debug_wheel(folder))
        yield Installation(folder, requirement)


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_examples_print_what_they_say(installed: Installation, page: str) -> None:
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    # The examples for Triton need a GPU.
    program = "".join(block for block in blocks if "triton" not in block)
    expected = re.findall(r"^ *print\(.*\)  # (.*)$", program, re.MULTILINE)
    printed = installed.run("python", "-c", program).splitlines()
    assert expected and len(printed) == len(expected)
    for line, comment in zip(printed, expected):
        assert line.startswith(comment.removesuffix("…"))


def test_both_tools_are_on_the_path(installed: Installation) -> None:
    for tool in ("dialect-opt", "dialect-check"):
        version = installed.run(tool, "--version")
        assert version.split() == [tool, mlir_atomics.__version__]
    checked = installed.run("dialect-check", "mapping", "--target=sm_90", "--tests=5")
    assert "no counterexample" in checked


def test_the_package_is_typed_and_needs_no_path(installed: Installation) -> None:
    program = "import mlir_atomics as m; print(m.__file__, m.tool_path(), sep='\\n')"
    python = installed.programs / "python"
    module, tool = installed.run(python, "-c", program, PATH="").splitlines()
    assert Path(tool) == installed.programs / "dialect-opt"
    assert Path(module).with_name("py.typed").is_file()


def test_the_triton_variable_is_seen_as_python_starts(installed: Installation) -> None:
    program = "import sys; print('mlir_atomics.triton' in sys.modules)"
    assert installed.run("python", "-c", program, MLIR_ATOMICS_TRITON="1") == "True\n"
    assert installed.run("python", "-c", program) == "False\n"


def test_the_tool_links_an_hsaco_itself(installed: Installation) -> None:
    """glibc's loader names each program that starts, and each library that it needs."""
    flags = ["--convert-atomic-to-amdgpu", "--emit=obj", "-o", "out.hsaco"]
    log = installed.folder / "loader"
    installed.run(
        "dialect-opt", *flags, HISTOGRAM, LD_DEBUG="files", LD_DEBUG_OUTPUT=str(log)
    )
    header = (installed.folder / "out.hsaco").read_bytes()[:20]
    shared_object, amdgpu = b"\x03\x00", b"\xe0\x00"
    assert header.startswith(b"\x7fELF") and header.endswith(shared_object + amdgpu)
    loaded = "".join(file.read_text() for file in installed.folder.glob("loader.*"))
    assert "needed by ld.lld" in loaded
    libraries = set(re.findall(r"file=(lib[^.]+)\.so", loaded))
    assert libraries <= {"libc", "libm", "libgcc_s", "libz"}
