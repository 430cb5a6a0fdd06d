"""The real work's inputs on the device, and the results that they must give."""

import skimage.data
import torch
from problem import zipf
from real_work import Job


def photo() -> torch.Tensor:
    """scikit-image's astronaut, enlarged to 4K."""
    channels = torch.tensor(skimage.data.astronaut()).permute(2, 0, 1)[None].float()
    large = torch.nn.functional.interpolate(channels, (2160, 3840), mode="bilinear")
    return large[0].permute(1, 2, 0).round().flatten()


def keys_of(job: Job) -> torch.Tensor:
    if job.keys == "photo":
        return photo()
    if job.keys == "flat":
        return torch.full((job.count,), 128)
    if job.keys in ("noise", "uniform", "none"):
        return torch.randint(job.slots, (job.count,))
    drawn = zipf(job.slots, job.count)
    return drawn.sort().values if job.keys == "sorted Zipf" else drawn


class RealProblem:
    def __init__(self, job: Job) -> None:
        torch.manual_seed(0)
        self.job = job
        self.keys = keys_of(job).to(torch.uint8 if job.is_image else torch.int32)
        self.wide_keys = self.keys.long()
        shape = (job.count, job.width) if job.width > 1 else (job.count,)
        # No sum of these reaches 2^24, so f32 adds them exactly in any order.
        low, high = (0, 1) if job.keys == "none" else (1, 3) if job.width else (1, 1)
        whole = torch.randint(low, high + 1, shape, dtype=torch.int32)
        self.expected = torch.zeros(job.slots, *shape[1:], dtype=torch.int32)
        self.expected.index_add_(0, self.wide_keys, whole)
        self.values = whole.float() if job.width else whole
        self.out = torch.empty_like(self.expected, dtype=self.values.dtype)

    def is_solved_by(self, result: torch.Tensor) -> bool:
        return bool(torch.equal(result.double(), self.expected.double()))
