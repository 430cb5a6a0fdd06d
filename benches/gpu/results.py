"""The times that measure.py wrote, and speed-ups from them."""

import json
from dataclasses import dataclass
from pathlib import Path

from workloads import UPDATES, WORKLOADS

RIVALS = ("CUDA", "Triton")


@dataclass(frozen=True)
class SpeedUp:
    ratio: float
    count: int

    def __str__(self) -> str:
        smaller = f" @{self.count.bit_length() - 1}" if self.count < UPDATES else ""
        return figure(self.ratio) + smaller


def figure(ratio: float) -> str:
    return f"{ratio:,.{2 if ratio < 10 else 1 if ratio < 100 else 0}f}"


class Results:
    def __init__(self, path: Path) -> None:
        data = json.loads(path.read_text())
        self.machine: str = data["machine"]
        self.counts: list[int] = data["counts"]
        self.wrong: list[str] = data["wrong"]
        # By workload, pattern and variant: the time at each count that it reached.
        self.ms: dict[str, dict[str, dict[str, list[float]]]] = data["ms"]
        self.workloads = [work for work in WORKLOADS if work.name in self.ms]
        self.patterns = list(next(iter(self.ms.values())))

    def speed_up(
        self, work: str, pattern: str, over: tuple[str, ...], of: str = "ours"
    ) -> SpeedUp:
        """Over the fastest variant whose name starts with one of `over`, at one count."""
        times = self.ms[work][pattern]
        rivals = [it for name, it in times.items() if name.startswith(over)]
        step = min(len(times[of]), max(map(len, rivals))) - 1
        fastest = min(it[step] for it in rivals if step < len(it))
        return SpeedUp(fastest / times[of][step], self.counts[step])
