#!/bin/sh
# Installs whatever the build and the tests lack, on Debian or Ubuntu. With nothing missing, it
# changes nothing and uses no network. Arguments are further packages to install.
set -eu

LLVM_PACKAGES="llvm-22-dev llvm-22-tools libmlir-22-dev mlir-22-tools clang-22 libclang-22-dev
  lld-22 liblld-22-dev libpolly-22-dev"
# What LLVM's static libraries link against.
LIBRARY_PACKAGES="libzstd-dev zlib1g-dev libxml2-dev libffi-dev"
# The tests run Metal's kernels on the CPU, through Vulkan.
VULKAN_PACKAGES="mesa-vulkan-drivers spirv-tools libvulkan-dev"
# They run AArch64 code under emulation.
AARCH64_PACKAGES="qemu-user libc6-dev-arm64-cross libgcc-12-dev-arm64-cross"
METAL2VULKAN_VERSION=0.1.0
PATH=$PATH:${CARGO_HOME:-$HOME/.cargo}/bin
scripts=$(dirname "$0")

has() { command -v "$1" >/dev/null; }
is_installed() { [ "$(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null)" = installed ]; }
is_offered() { apt-cache policy "$1" 2>/dev/null | grep -q '^  [^ ]*: [0-9]'; }
fail() {
  echo "setup: $*" >&2
  exit 1
}

as_root() {
  if [ "$(id -u)" = 0 ]; then
    "$@"
  else
    has sudo || fail "there is no sudo; as root, run: $*"
    sudo "$@"
  fi
}

apt_install() {
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends "$@"
}

add_llvm_repository() {
  apt_install ca-certificates curl
  codename=$(. /etc/os-release && echo "${UBUNTU_CODENAME:-$VERSION_CODENAME}")
  key=/usr/share/keyrings/apt.llvm.org.asc
  as_root curl -fsSL -o $key https://apt.llvm.org/llvm-snapshot.gpg.key
  echo "deb [signed-by=$key] https://apt.llvm.org/$codename/ llvm-toolchain-$codename-22 main" |
    as_root tee /etc/apt/sources.list.d/llvm-22.list >/dev/null
  as_root apt-get update
}

install_packages() {
  wanted="$* $LIBRARY_PACKAGES $VULKAN_PACKAGES"
  [ "$(uname -m)" != x86_64 ] || wanted="$wanted $AARCH64_PACKAGES"
  { has cc && has c++; } || wanted="$wanted build-essential"
  has python3 || wanted="$wanted python3"
  has z3 || wanted="$wanted z3"
  has cargo || wanted="$wanted ca-certificates curl"
  # Debian's LLVM comes in parts, of which some may be missing.
  case $("$scripts/llvm-prefix.sh" || true) in
    "" | /usr/lib/llvm-22) wanted="$wanted $LLVM_PACKAGES" ;;
  esac
  missing=
  for package in $wanted; do
    is_installed "$package" || missing="$missing $package"
  done
  # The tests read Metal's text with LLVM 15, and its libraries with LLVM 14. Newer distributions
  # have neither. CI may not skip those tests, and its package lists may be empty until the update.
  old_llvms=
  for version in 14 15; do
    has llvm-as-$version || old_llvms="$old_llvms llvm-$version"
  done
  for package in $old_llvms; do
    if [ "${CI:-}" = true ] || is_offered "$package"; then
      missing="$missing $package"
    fi
  done
  [ -n "$missing" ] || return 0

  as_root apt-get update
  case $missing in
    *-22*) is_offered libmlir-22-dev || add_llvm_repository ;;
  esac
  for package in $old_llvms; do
    if is_offered "$package"; then
      missing="$missing $package"
    fi
  done
  # shellcheck disable=SC2086 # one word for each package
  apt_install $missing
}

if has apt-get; then
  install_packages "$@"
fi
"$scripts/llvm-prefix.sh" >/dev/null ||
  fail "install LLVM 22 with MLIR, clang and lld, and set MLIR_SYS_220_PREFIX to its prefix"

if ! has cargo; then
  installer=$(curl --proto '=https' -fsSL https://sh.rustup.rs)
  echo "$installer" | sh -s -- -y --no-modify-path
fi

# Only a test runs it, so its lack stops no build. The cache keeps it through `cargo clean`.
translator=${XDG_CACHE_HOME:-$HOME/.cache}/mlir-atomics/metal2vulkan-$METAL2VULKAN_VERSION
if has apt-get && [ ! -x "$translator/bin/metal2vulkan" ]; then
  cargo install --locked --debug --root "$translator" "metal2vulkan@=$METAL2VULKAN_VERSION" ||
    echo "setup: without metal2vulkan, the tests cannot run Metal's kernels" >&2
fi
