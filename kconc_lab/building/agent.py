"""Building the guest's user space: the agent, in an initramfs."""

import shutil
import stat
from pathlib import Path

from kconc_lab.building import tools
from kconc_lab.building.commands import run_tool
from kconc_lab.building.kernel import Kernel
from kconc_lab.system.paths import bundled

_FAILURE = "the guest agent did not build. Check `kconc doctor`."


def _cpio_entry(name: str, mode: int, content: bytes) -> bytes:
    """Write one file in the "newc" format, which is all that the kernel reads."""
    fields = (1, mode, 0, 0, 1, 0, len(content), 0, 0, 0, 0, len(name) + 1, 0)
    header = f"070701{''.join(f'{field:08x}' for field in fields)}{name}\0".encode()
    return b"".join(part + bytes(-len(part) % 4) for part in (header, content))


def build_agent(kernel: Kernel) -> None:
    """Fill in a kernel's `agent` folder and its initramfs."""
    source = bundled("kernel") / "agent"
    shutil.copytree(source / "include", kernel.agent)
    sources = sorted(source.glob("*.c"))
    run_tool(
        [tools.CLANG, "-O2", "-Wall", "-Wextra", "-Werror", "-c", *sources], _FAILURE, kernel.agent
    )
    objects = ("init.o", "serve.o", "executor.o", "tidy.o")
    run_tool([*tools.LINK_PROGRAM, *objects, "-o", "init"], _FAILURE, kernel.agent)
    init = Path(kernel.agent, "init").read_bytes()
    kernel.initramfs.write_bytes(
        _cpio_entry("init", stat.S_IFREG | 0o755, init) + _cpio_entry("TRAILER!!!", 0, b"")
    )
