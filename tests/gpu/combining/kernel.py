"""A kernel under test, and the memories that it updates."""

from dataclasses import dataclass
from typing import Literal

from .flow import Body, Update, flatten
from .sums import OPPOSITES, Sum

Layout = Literal["static", "dynamic", "table", "matrix", "view", "strided", "pointer"]
Ids = Literal["block", "global", "x", "callee"]
# Each is odd, so that a memory of bytes ends inside a word.
FEW, SOME, MANY = 37, 1001, 4501
# A table has a static shape and a matrix a dynamic one. Their rows hold this many slots.
ROW = 3


@dataclass(frozen=True)
class Memory:
    sum: Sum
    layout: Layout = "dynamic"
    slots: int = MANY
    columns: int = 1
    """Each site makes this many updates, of neighbouring addresses."""
    promises: tuple[str, ...] = ("reduction", "reassoc")

    @property
    def width(self) -> int:
        """The elements of one slot."""
        return self.columns * self.sum.lanes

    @property
    def offset(self) -> int:
        """Where slot 0 is. A view starts at an address that a packed update cannot have."""
        return self.sum.lanes if self.layout == "view" else 0

    @property
    def stride(self) -> int:
        has_gaps = self.layout in ("view", "strided") and self.width == 1
        return 2 if has_gaps else 1

    @property
    def shape(self) -> list[int]:
        """That of the kernel's argument."""
        if self.layout in ("table", "matrix"):
            return [-(-self.slots // ROW), ROW * self.width]
        return [self.slots * self.width if self.layout == "strided" else self.length]

    @property
    def length(self) -> int:
        """The elements of the buffer."""
        if self.layout in ("table", "matrix"):
            return self.shape[0] * self.shape[1]
        return self.offset + self.slots * self.width * self.stride

    @property
    def has_descriptor(self) -> bool:
        return self.layout not in ("static", "table", "pointer")

    def kind_of(self, update: Update) -> str:
        kind = self.sum.kind
        return OPPOSITES.get(kind, kind) if update.is_opposite else kind


@dataclass(frozen=True)
class Kernel:
    """Its arguments are each memory with its keys and values, the coins, the witness and a count."""

    name: str
    body: Body
    memories: tuple[Memory, ...]
    is_structured: bool = True
    """Its loops and branches are `scf` ops, so it can leave only at the top level."""
    ids: Ids = "block"
    """How it finds its thread's number. With "x", it must have a launch of one dimension."""
    remarks: tuple[str, ...] = ()
    """Parts of what `--explain` must say of it on sm_90."""

    @property
    def has_pointers(self) -> bool:
        """Whether its inputs are pointers, and not dynamic memrefs."""
        return self.memories[0].layout == "pointer"

    @property
    def updated(self) -> list[Memory]:
        sites = (it for it in flatten(self.body) if isinstance(it, Update))
        return [self.memories[site.memory] for site in sites]
