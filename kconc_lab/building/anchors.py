"""The few edits that hook the runtime into a Linux tree.

Each is placed by a name that has stood for years, or at the end of its file. None
depends on a line number or on the text around it.
"""

import re
from dataclasses import dataclass

from kconc_lab.core.errors import BuildError


@dataclass(frozen=True)
class Anchor:
    """Insert `text` after the first match of `pattern`, which matches what `landmark` says."""

    text: str
    pattern: str = r"\Z"
    landmark: str = "the end"


def _at_start_of(function: str, statement: str) -> Anchor:
    """Wrap the statement in a declaration, which may stand before other declarations."""
    return Anchor(
        f"\n\tconst int kconc_hooked __maybe_unused = ({{ {statement} 0; }});",
        rf"^void {function}\([^)]*\)\s*\{{",
        f"the definition of {function}()",
    )


_POISON = (
    "extern void __kconc_poison(const void *, unsigned long, unsigned char); "
    "__kconc_poison(addr, size, value);"
)
_SYSCALL_EXIT = (
    "{ extern void __kconc_syscall_exit(long, long); "
    "__kconc_syscall_exit(regs->orig_ax, regs->ax); }\n\t"
)

ANCHORS: dict[str, tuple[Anchor, ...]] = {
    "Kconfig": (Anchor('\nsource "kernel/kconc/Kconfig"\n'),),
    "kernel/Makefile": (Anchor("\nobj-y += kconc/\n"),),
    # kernel/kbuild/wait_queues.c compiles these two instead.
    "kernel/sched/build_utility.c": tuple(
        Anchor("// ", rf'^(?=#\s*include "{name}\.c")', f'#include "{name}.c"')
        for name in ("wait_bit", "wait")
    ),
    "scripts/Makefile.lib": (Anchor("\ninclude $(srctree)/kernel/kconc/Makefile.flags\n"),),
    "arch/x86/include/asm/barrier.h": (Anchor("\n#include <asm/kconc-markers.h>\n"),),
    # The number is KCONC_SYSCALL, in abi/agent.h.
    "arch/x86/entry/syscalls/syscall_64.tbl": (Anchor("\n600\t64\tkconc\tsys_kconc\n"),),
    "include/asm-generic/vmlinux.lds.h": (
        Anchor(
            " .kconc_sites 0 : { *(.kconc_sites) }",
            r"^#define\s+ELF_DETAILS\b",
            "the macro ELF_DETAILS",
        ),
    ),
    "mm/kasan/shadow.c": (_at_start_of("kasan_poison", _POISON),),
    "arch/x86/entry/common.c": (
        Anchor(
            _SYSCALL_EXIT,
            r"(?=syscall_exit_to_user_mode\(regs\);)",
            "a call of syscall_exit_to_user_mode()",
        ),
    ),
    "kernel/time/timer.c": (Anchor('\n#include "../kconc/timer_wheel.h"\n'),),
}


def hooked(path: str, original: str) -> str:
    """Return the text of one of the files in ANCHORS, with its edits made."""
    text = original
    for anchor in ANCHORS[path]:
        found = re.search(anchor.pattern, text, re.MULTILINE)
        if not found:
            raise BuildError(
                f"cannot hook into {path}: {anchor.landmark} is not in it. "
                "Use a tree of Linux 6.1 or 6.12, or of a version near them."
            )
        text = text[: found.end()] + anchor.text + text[found.end() :]
    return text
