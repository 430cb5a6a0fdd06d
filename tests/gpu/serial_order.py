"""Decides whether the updates of one address could have happened one after another."""

from collections import defaultdict
from collections.abc import Iterable


def is_one_chain(first: int, last: int, steps: Iterable[tuple[int, int]]) -> bool:
    """Whether the (old, new) pairs, each used once, lead from `first` to `last`."""
    successors: dict[int, list[int]] = defaultdict(list)
    surplus: dict[int, int] = defaultdict(int)
    # With a step back to the start, the chain is an Euler circuit.
    for old, new in (*steps, (last, first)):
        successors[old].append(new)
        surplus[old] += 1
        surplus[new] -= 1
    pending = [first]
    while pending:
        pending += successors.pop(pending.pop(), [])
    return not successors and not any(surplus.values())
