"""What a kernel's threads do, and the plain reference that runs them one after another.

A thread starts at the item with its own number. Each item has a key and a value for each memory, and
a word of random bits, its coin, which decides every branch.
"""

from dataclasses import dataclass, field
from random import Random
from typing import Literal

# Whose key an update takes: that of its item, that of the thread's first item, or none.
Key = Literal["item", "thread", "zero"]


@dataclass(frozen=True)
class Update:
    """Updates a memory with the item's value."""

    memory: int = 0
    key: Key = "item"
    mask_bit: int | None = None
    """The update is masked off where this bit of the coin and the next are clear."""
    is_opposite: bool = False
    """It subtracts where the memory's operation adds, and the other way round."""


@dataclass(frozen=True)
class If:
    bit: int
    then: "Body"
    otherwise: "Body" = ()


@dataclass(frozen=True)
class Stride:
    """A grid-stride loop over the items."""

    body: "Body"


@dataclass(frozen=True)
class Repeat:
    """Stays at one item. Three bits of the coin give the count, or else it is `ROUNDS`."""

    bit: int | None
    body: "Body"


@dataclass(frozen=True)
class Leave:
    """Returns where this bit of the coin and the next are clear."""

    bit: int


@dataclass(frozen=True)
class Barrier:
    pass


@dataclass(frozen=True)
class Exchange:
    """Notes the number of the block's opposite thread, which it reads from workgroup memory."""


@dataclass(frozen=True)
class Note:
    """Notes the item in the thread's witness, by a plain load and store.

    So the witness shows whether each thread ran once, with its own ids, and its items in order.
    """


Statement = Update | If | Stride | Repeat | Leave | Barrier | Exchange | Note
Body = tuple[Statement, ...]
ROUNDS = 3


def flatten(body: Body) -> list[Statement]:
    found = list(body)
    for statement in body:
        if isinstance(statement, If):
            found += flatten(statement.then + statement.otherwise)
        elif isinstance(statement, Stride | Repeat):
            found += flatten(statement.body)
    return found


@dataclass
class Trace:
    """Runs a launch, and lists the updates that it makes."""

    block_size: int
    witness: list[int]
    coins: list[int]
    updates: list[tuple[Update, int, int]] = field(default_factory=list)
    """Each with its thread and its item."""

    def note(self, thread: int, number: int) -> None:
        self.witness[thread] = (3 * self.witness[thread] + number + 1) & 0xFFFFFFFF

    def run(self, body: Body, thread: int, item: int) -> bool:
        """Whether the thread goes on afterwards."""
        return all(self.step(statement, thread, item) for statement in body)

    def step(self, statement: Statement, thread: int, item: int) -> bool:
        coin = self.coins[item]
        match statement:
            case Update(mask_bit=bit) if bit is None or coin >> bit & 3:
                self.updates.append((statement, thread, item))
            case If(bit, then, otherwise):
                return self.run(then if coin >> bit & 1 else otherwise, thread, item)
            case Stride(body):
                items = range(thread, len(self.coins), len(self.witness))
                return all(self.run(body, thread, each) for each in items)
            case Repeat(bit, body):
                count = ROUNDS if bit is None else coin >> bit & 7
                return all(self.run(body, thread, item) for _ in range(count))
            case Leave(bit):
                return coin >> bit & 3 != 0
            case Exchange():
                own = thread % self.block_size
                self.note(thread, thread - own + self.block_size - 1 - own)
            case Note():
                self.note(thread, item)
        return True


def random_body(random: Random, memories: int, may_leave_anywhere: bool) -> Body:
    def bit() -> int:
        return random.randrange(28)

    def update() -> Update:
        keys: list[Key] = ["item", "item", "item", "thread", "zero"]
        mask_bit = random.choice((None, None, bit()))
        memory = random.randrange(memories)
        return Update(memory, random.choice(keys), mask_bit, random.random() < 0.2)

    def statement(depth: int, in_loop: bool) -> Statement:
        def inner(in_loop: bool) -> Body:
            count = random.randint(1, 2)
            return tuple(statement(depth + 1, in_loop) for _ in range(count))

        choice = random.randrange(0 if depth < 2 else 3, 9)
        if choice == 0:
            return If(bit(), inner(in_loop), random.choice(((), inner(in_loop))))
        if choice == 1 and not in_loop:
            return Stride(inner(True))
        if choice == 2:
            return Repeat(random.choice((None, bit())), inner(True))
        if choice == 3:
            return Note()
        if choice == 4 and (may_leave_anywhere or depth == 0):
            return Leave(bit())
        return Barrier() if choice == 5 and depth == 0 else update()

    body = [statement(0, False) for _ in range(random.randint(1, 3))]
    body.insert(
        random.randint(0, len(body)), random.choice((update(), Stride((update(),))))
    )
    return (Exchange(), *body) if random.random() < 0.1 else tuple(body)
