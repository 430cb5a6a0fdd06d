"""The times that measure.py and measure_real.py wrote, and speed-ups from them."""

import json
from dataclasses import dataclass
from pathlib import Path

from real_work import JOBS, Job
from workloads import UPDATES, WORKLOADS

RIVALS = ("CUDA", "Triton", "PyTorch")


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
        self,
        work: str,
        pattern: str,
        over: tuple[str, ...] = RIVALS,
        of: str = "ours",
        most: int = UPDATES,
    ) -> SpeedUp | None:
        """Over the fastest of `over`, at the largest count up to `most` that both ran.

        `over` holds variants' names or their first words. None if a side was not measured.
        """
        times = self.ms.get(work, {}).get(pattern, {})
        rivals = [it for name, it in times.items() if name.split()[0] in over]
        if of not in times or not rivals:
            return None
        reached = min(len(times[of]), max(map(len, rivals)))
        step = min(reached - 1, self.counts.index(most))
        fastest = min(it[step] for it in rivals if step < len(it))
        return SpeedUp(fastest / times[of][step], self.counts[step])


class RealResults:
    def __init__(self, path: Path) -> None:
        data = json.loads(path.read_text())
        self.machine: str = data["machine"]
        self.wrong: list[str] = data["wrong"]
        # By job, and by our form or the rival.
        self.us: dict[str, dict[str, float]] = data["us"]
        self.jobs = [job for job in JOBS if job.name in self.us]

    def fastest_rival(self, job: Job) -> tuple[str, float]:
        rivals = (
            it for it in self.us[job.name].items() if not it[0].startswith("ours")
        )
        return min(rivals, key=lambda it: it[1])

    def speed_ups(self, job: Job) -> list[float]:
        """One for each of the job's forms."""
        _, fastest = self.fastest_rival(job)
        return [fastest / self.us[job.name][f"ours {form}"] for form in job.forms]
