"""Threads, damaged input, and a compiler that crashes or hangs."""

import os
import random
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import mlir_atomics as ma

HISTOGRAM = (Path(__file__).parents[2] / "examples/histogram.mlir").read_text()


def test_each_thread_gets_its_own_code_and_diagnostics() -> None:
    def work(index: int) -> None:
        source = HISTOGRAM.replace("@histogram", f"@kernel_{index}_")
        target = ("sm_90", "gfx942")[index % 2]
        emit: ma.Format = "obj" if index % 2 else "asm"
        done = ma.compile(source, target, emit, name=f"{index}.mlir", explain=True)
        assert f"kernel_{index}_".encode() in done.data
        files = {each.position and each.position.file for each in done.diagnostics}
        assert files == {f"{index}.mlir"}

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(16)))


def test_damaged_bytecode_is_at_worst_an_exception() -> None:
    """Upstream's reader trusts its input, so some of these may crash the child."""
    whole = ma.compile(HISTOGRAM, "sm_90", "bytecode", passes=()).data
    generator, failures = random.Random(1), 0
    for _ in range(20):
        damaged = bytearray(whole)
        damaged[generator.randrange(4, len(whole))] ^= 1 << generator.randrange(8)
        try:
            ma.compile(bytes(damaged), "sm_90", timeout=20)
        except (ma.CompileError, ma.ToolError):
            failures += 1
    assert failures > 0


def use_as_tool(script: str, folder: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    tool = folder / "dialect-opt"
    tool.write_text(f"#!/bin/sh\n{script}\n")
    tool.chmod(0o755)
    monkeypatch.setenv("MLIR_ATOMICS_DIALECT_OPT", str(tool))


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("echo half; kill -KILL $$", r"crashed \(Killed\)"),
        ("echo panicked >&2; exit 101", r"crashed \(status 101\).*\npanicked"),
    ],
)
def test_a_crash_is_an_exception(
    script: str, cause: str, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    use_as_tool(script, tmp_path, monkeypatch)
    with pytest.raises(ma.ToolError, match=cause):
        # It is more than a pipe holds, and the child never reads it.
        ma.compile(" " * 1_000_000, "sm_90")


def test_failures_are_seen_without_an_exit_status(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    before = signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    try:
        assert ma.compile(HISTOGRAM, "gfx942", "obj").data.startswith(b"\x7fELF")
        with pytest.raises(ma.CompileError):
            ma.compile("nonsense", "sm_90")
        use_as_tool("kill -KILL $$", tmp_path, monkeypatch)
        with pytest.raises(ma.ToolError, match="wrote nothing"):
            ma.compile(HISTOGRAM, "sm_90")
    finally:
        signal.signal(signal.SIGCHLD, before)


def test_a_hang_is_stopped(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    use_as_tool(f"echo $$ >'{tmp_path}/pid'; exec sleep 600", tmp_path, monkeypatch)
    with pytest.raises(ma.ToolError, match="stopped after 1 s"):
        ma.compile(" " * 1_000_000, "sm_90", timeout=1)
    with pytest.raises(ProcessLookupError):
        os.kill(int((tmp_path / "pid").read_text()), 0)


def test_new_fields_are_ignored_and_other_text_is_kept(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    line = '{"severity":"warning","position":null,"message":"m","new":[]}'
    use_as_tool(f"printf '%s\\n' '{line}' 7 {{}} >&2", tmp_path, monkeypatch)
    assert ma.compile("", "sm_90").diagnostics == (
        ma.Diagnostic("warning", None, "m"),
        ma.Diagnostic("warning", None, "7\n{}"),
    )


def test_a_missing_tool_is_named(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv("MLIR_ATOMICS_DIALECT_OPT", str(tmp_path / "absent"))
    with pytest.raises(ma.ToolError, match="cannot run .*absent"):
        ma.targets()
