"""The environment variable, and Inductor's workers and caches, each in a new Python."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

TESTS = Path(__file__).parent
PACKAGING = TESTS.parent / "packaging/data/platlib"

MERGES = """
def merges():
    import triton_cases as cases
    return "shfl" in cases.scatter("fp32").compile(cases.NVIDIA).asm["ptx"]
"""

# PyTorch is 3 GB, so this has only the names that we use. test_triton_gpu.py has the real one.
INDUCTOR = {
    "__init__.py": "",
    "_inductor/__init__.py": "",
    "_inductor/codecache.py": "class FxGraphHashDetails:\n    def __init__(self): self.graph = 1",
    "_inductor/tasks.py": MERGES,
    "_inductor/async_compile.py": """
import os
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from .tasks import merges as _worker_compile_triton
def silence():
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
pool = ProcessPoolExecutor(1, get_context("spawn"), silence)
def merges():
    return pool.submit(_worker_compile_triton).result()
""",
}


def run(program: str, folder: Path, variable: str = "") -> tuple[list[str], str]:
    """It starts as Python does where the package is installed."""
    start = f"import site; site.addsitedir({str(PACKAGING)!r})"
    (folder / "sitecustomize.py").write_text(start)
    paths = [str(folder), str(TESTS), os.environ["PYTHONPATH"]]
    environment = {
        **os.environ,
        "PYTHONPATH": os.pathsep.join(paths),
        "TRITON_CACHE_DIR": str(folder / "cache"),
        "MLIR_ATOMICS_TRITON": variable,
    }
    command = [sys.executable, "-c", program]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.split(), done.stderr


def test_the_variable_needs_no_change_to_the_program(tmp_path: Path) -> None:
    program = f"{MERGES}\nimport sys; print('triton' in sys.modules, merges())"
    output, said = run(program, tmp_path, "reassoc, explain")
    assert output == ["False", "True"] and "merge by rule" in said

    output, said = run(program, tmp_path, "reassoc,fastest")
    assert output == ["False", "False"]
    assert said.count("MLIR_ATOMICS_TRITON is ignored") == 1 and "fastest" in said


def test_without_the_variable_nothing_is_imported(tmp_path: Path) -> None:
    program = "import sys; print('mlir_atomics' in sys.modules)"
    assert run(program, tmp_path)[0] == ["False"]


def test_an_inductor_that_we_do_not_know_gets_a_warning(tmp_path: Path) -> None:
    (tmp_path / "torch/_inductor").mkdir(parents=True)
    (tmp_path / "torch/__init__.py").touch()
    (tmp_path / "torch/_inductor/async_compile.py").touch()
    _, said = run("import triton, torch._inductor.async_compile", tmp_path, "1")
    assert "set TORCHINDUCTOR_COMPILE_THREADS=1" in said


@pytest.mark.parametrize("variable", ["", "reassoc"])
def test_a_running_worker_and_the_graph_key_follow_each_change(
    variable: str, tmp_path: Path
) -> None:
    for name, text in INDUCTOR.items():
        (tmp_path / "torch" / name).parent.mkdir(exist_ok=True)
        (tmp_path / "torch" / name).write_text(text)
    program = """
import mlir_atomics, triton
from torch._inductor import async_compile, codecache
def report():
    print(async_compile.merges(), len(vars(codecache.FxGraphHashDetails())))
report()
mlir_atomics.triton.disable()
report()
with mlir_atomics.triton.enable("reassoc", explain=True):
    report()
report()
"""
    on, off = ["True", "2"], ["False", "1"]
    output, said = run(program, tmp_path, variable)
    assert output == (on if variable else off) + off + on + off
    assert said.count("merge by rule") == 1
