"""Prints the litmus kernels for Metal as JSON, for `make metal-bundle`."""

import json

from litmus_kernels import TESTS, WORD, source

# Metal has no clock, so a delay counts loads.
WAIT_BY_LOADING = f"""scf.for %turn = %c0 to %delay step %c1 : i32 {{
  %ignored = mem.load relaxed workgroup volatile %gate : {WORD}
}}
"""


def main() -> None:
    tests: list[dict[str, object]] = [{"kind": "spin_lock", "name": "spin_lock"}]
    for test in TESTS:
        rule = {"weak_outcome": test.weak_outcome, "forbids_weak": test.forbids_weak}
        tests.append({"kind": "litmus", "name": test.name, **rule})
    print(json.dumps({"source": source(WAIT_BY_LOADING), "tests": tests}))


if __name__ == "__main__":
    main()
