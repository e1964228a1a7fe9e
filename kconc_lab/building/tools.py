"""What the live guest needs from this machine, and the packages that bring it."""

import os
import shutil
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from kconc_lab.core.errors import SetupError

LLVM_SUFFIX = "-19"
CLANG = f"clang{LLVM_SUFFIX}"
CLANGXX = f"clang++{LLVM_SUFFIX}"
LINKER = f"ld.lld{LLVM_SUFFIX}"
LINK_PROGRAM = (CLANG, "-static", f"--ld-path={LINKER}")
QEMU = "qemu-system-x86_64"
QEMU_IMG = "qemu-img"
LLVM_HEADERS = Path(f"/usr/lib/llvm{LLVM_SUFFIX}/include")
DEBIAN_SOURCE = Path("/usr/src/linux-source-6.12.tar.xz")
NEEDS_LINUX = (
    "The live guest needs a Linux host: on Windows, use WSL2. "
    "Litmus tests and the course work here."
)


@dataclass(frozen=True)
class Need:
    """A program on PATH, or a file if the name is absolute."""

    name: str
    package: str

    def is_met(self) -> bool:
        return Path(self.name).exists() if self.name[0] == "/" else bool(shutil.which(self.name))


TO_COMPILE = (
    Need(CLANG, f"clang{LLVM_SUFFIX}"),
    Need(LINKER, f"lld{LLVM_SUFFIX}"),
    Need("/usr/include/pthread.h", "libc6-dev"),
)
TO_BUILD_PASS = (
    Need(CLANGXX, f"clang{LLVM_SUFFIX}"),
    Need(str(LLVM_HEADERS / "llvm/Pass.h"), f"llvm{LLVM_SUFFIX}-dev"),
)
TO_BUILD = (
    *TO_COMPILE,
    *TO_BUILD_PASS,
    Need(f"llvm-ar{LLVM_SUFFIX}", f"llvm{LLVM_SUFFIX}"),
    Need("make", "make"),
    Need("flex", "flex"),
    Need("bison", "bison"),
    Need("bc", "bc"),
    Need("perl", "perl"),
    Need("xz", "xz-utils"),
    Need("/usr/include/gelf.h", "libelf-dev"),
    Need("/usr/include/openssl/evp.h", "libssl-dev"),
)
TO_BOOT = (Need(QEMU, "qemu-system-x86"), Need(QEMU_IMG, "qemu-utils"))
TO_RUN = (*TO_COMPILE, *TO_BOOT)
DEFAULT_SOURCE = (Need(str(DEBIAN_SOURCE), "linux-source-6.12"),)
EVERYTHING = (*TO_BUILD, *TO_BOOT, *DEFAULT_SOURCE)


def missing(needs: Iterable[Need] = EVERYTHING) -> list[Need]:
    """List the needs that this machine does not meet."""
    return [need for need in needs if not need.is_met()]


def install_command(needs: Iterable[Need]) -> str:
    """Give the Debian command that meets these needs."""
    sudo = "" if hasattr(os, "geteuid") and os.geteuid() == 0 else "sudo "
    packages = " ".join(sorted({need.package for need in needs}))
    return f"{sudo}apt-get install -y --no-install-recommends {packages}"


def require(needs: Iterable[Need]) -> None:
    """Raise SetupError, with the command that mends it, unless every need is met."""
    if sys.platform != "linux":
        raise SetupError(NEEDS_LINUX)
    if lacking := missing(needs):
        names = ", ".join(need.name for need in lacking)
        raise SetupError(f"this machine lacks {names}. Run:\n  {install_command(lacking)}")
