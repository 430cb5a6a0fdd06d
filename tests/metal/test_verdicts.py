"""Plants results in place of a GPU's, and checks how the scripts judge them."""

import unittest
from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import litmus
import run
from launcher import Kernel
from litmus import BLOCK, words

EFFORT = litmus.Effort(pairs=2, launches=3)


@dataclass(frozen=True)
class Planted(Kernel):
    """Leaves these results, by slot."""

    results: dict[int, bytes]

    def launch(
        self,
        groups: Sequence[int],
        threads: Sequence[int],
        buffers: Sequence[bytes],
        threadgroup_bytes: int = 0,
    ) -> list[bytes]:
        return [self.results.get(slot, it) for slot, it in enumerate(buffers)]


def planted(results: dict[int, bytes]) -> Kernel:
    return Planted(Path(), Path("planted"), "kernel", results)


def sides(even: int, odd: int, last: int) -> bytes:
    """A number for the threads of each side, and another for the very last thread."""
    numbers = ([even] * BLOCK + [odd] * BLOCK) * EFFORT.pairs
    return words(*numbers[:-1], last)


class Verdicts(unittest.TestCase):
    def judge(self, outcomes: bytes, weak: int, forbids: bool, met: int = 2) -> str:
        kernel = planted({litmus.OUTCOMES: outcomes, litmus.MET: sides(2, met, met)})
        return "; ".join(litmus.faults(kernel, weak, forbids, EFFORT))

    def test_a_flag_without_its_payload(self) -> None:
        self.assertEqual(self.judge(sides(0, 3, 3), 1, True), "")
        self.assertEqual(self.judge(sides(0, 3, 1), 1, True), "3 forbidden outcomes")
        self.assertEqual(self.judge(sides(0, 3, 1), 1, False), "")

    def test_store_buffering_needs_both_sides_to_miss(self) -> None:
        self.assertEqual(self.judge(sides(1, 0, 0), 0, True), "")
        self.assertEqual(self.judge(sides(0, 1, 0), 0, True), "3 forbidden outcomes")

    def test_runs_that_prove_nothing(self) -> None:
        self.assertIn("too few runs saw a write", self.judge(sides(0, 0, 0), 1, True))
        self.assertIn("met in only 0", self.judge(sides(0, 3, 3), 1, True, met=1))

    def test_spin_lock(self) -> None:
        def is_faulty(held: int, counted: int, *entries: int) -> bool:
            kernel = planted({0: words(held), 1: words(counted), 2: words(*entries)})
            return any(litmus.spin_lock_faults(kernel, EFFORT))

        self.assertFalse(is_faulty(0, 5, 2, 3))
        self.assertTrue(is_faulty(0, 4, 2, 3))
        self.assertTrue(is_faulty(1, 5, 2, 3))
        self.assertTrue(is_faulty(0, 0, 0, 0))

    def test_comparison(self) -> None:
        def differs(found: float, expected: float, tolerance: float) -> bool:
            a, b = (array("f", [it]).tobytes() for it in (found, expected))
            return any(run.differences(a, b, tolerance))

        self.assertFalse(differs(100.5, 100, 0.01))
        self.assertTrue(differs(102, 100, 0.01))
        self.assertTrue(differs(float("nan"), 100, 0.01))
        self.assertTrue(differs(-0.0, 0.0, 0))
        self.assertTrue(any(run.differences(b"", words(0), 0)))

    def test_a_launcher_that_fails(self) -> None:
        for launcher, fault in (("false", "status 1"), ("absent", "No such file")):
            kernel = Kernel(Path(launcher), Path("library"), "spin_lock")
            found = run.faults(kernel, {"kind": "spin_lock"}, Path(), EFFORT)
            self.assertIn(fault, next(found))


if __name__ == "__main__":
    unittest.main()
