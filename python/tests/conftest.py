"""Runs the checkout's package against Cargo's debug build, in child Pythons too."""

import os
from collections.abc import Generator
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]

os.environ.setdefault(
    "MLIR_ATOMICS_DIALECT_OPT",
    str(ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "debug/dialect-opt"),
)
os.environ["PYTHONPATH"] = str(ROOT / "python")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport() -> Generator[
    None, pytest.TestReport, pytest.TestReport
]:
    """With CI=true, only a test that needs a GPU may be skipped."""
    report = yield
    if report.skipped and os.environ.get("CI") == "true":
        if "GPU" not in str(report.longrepr):
            report.outcome = "failed"
            report.longrepr = f"skipped under CI=true: {report.longrepr}"
    return report
