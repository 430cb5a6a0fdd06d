#!/bin/sh
# Prints the folder of a virtual environment that has a requirements file, and makes it if need be.
# The cache keeps it through `cargo clean`. Usage: python-env.sh [REQUIREMENTS]
set -eu
scripts=$(dirname "$0")
requirements=${1:-$scripts/../python/tests/requirements.txt}

key=$({ python3 --version && cat "$requirements"; } | cksum | cut -d' ' -f1)
venv=${XDG_CACHE_HOME:-$HOME/.cache}/mlir-atomics/python-$key
mkdir -p "$(dirname "$venv")"
(
  flock 9
  if [ ! -e "$venv/complete" ] || [ ! -x "$venv/bin/python" ]; then
    python3 -c 'import ensurepip' 2>/dev/null || "$scripts/setup.sh" python3-venv
    python3 -m venv --clear "$venv"
    "$venv/bin/python" -m pip install --quiet --disable-pip-version-check -r "$requirements"
    touch "$venv/complete"
  fi
) 9>"$venv.lock" >&2
echo "$venv"
