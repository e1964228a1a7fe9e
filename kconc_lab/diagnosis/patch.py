"""A fix as an edit to the source, in the kernel's idiom, where there is just one way to make it."""

import difflib
import posixpath
import re
from collections.abc import Callable, Iterable

from kconc_lab.core.schedule import FENCES
from kconc_lab.diagnosis.barrier import Barrier, Fix

_COMMENT = re.compile(r"//.*|/\*.*?\*/")
_NOT_A_STATEMENT = re.compile(r"\s*(\}|else\b|while\b|for\b|do\b|case\b|default\b|\w+:|#)")
_IF = re.compile(r"(\s+)if ?\([^;]*\)\s*")
_ELSE = re.compile(r"\s*else\b")
_VOID_ATOMIC = re.compile(
    r"\s*((set|clear|change)_bit|atomic(64|_long)?_(add|sub|inc|dec|and|andnot|or|xor))\(.*\);\s*"
)
_LVALUE = r"[A-Za-z_]\w*(?:(?:->|\.)\w+|\[[^][]*\])*"
_REWRITES = {
    "release": (
        (r"\bWRITE_ONCE\(\s*\*", "smp_store_release("),
        (r"\bWRITE_ONCE\((?!\s*\*)", "smp_store_release(&"),
        (r"\bRCU_INIT_POINTER\(", "rcu_assign_pointer("),
        (r"\b(list_add(?:_tail)?|hlist_add_head)\(", r"\1_rcu("),
        (r"\b(_{0,2}clear_bit)\(", r"\1_unlock("),
        (r"\b(atomic(?:64|_long)?_set)\(", r"\1_release("),
        (r"_relaxed\(", "_release("),
        (rf"^(\s*)({_LVALUE}) = ([^=;]+);", r"\1smp_store_release(&\2, \3);"),
    ),
    "acquire": (
        (r"\bREAD_ONCE\(\s*\*", "smp_load_acquire("),
        (r"\bREAD_ONCE\((?!\s*\*)", "smp_load_acquire(&"),
        (r"\b(test_bit|atomic(?:64|_long)?_read)\(", r"\1_acquire("),
        (r"_relaxed\(", "_acquire("),
    ),
}


def edited_files(fix: Fix, read: Callable[[str], list[str]]) -> dict[str, list[str]] | None:
    """Give the new lines of each file, or None if any barrier has no one obvious edit."""
    files = {barrier.file: list(read(barrier.file)) for barrier in fix}
    # Bottom up, so that an inserted line moves none of those still to be edited.
    for barrier in sorted(fix, key=lambda b: (b.line, b.barrier not in FENCES), reverse=True):
        lines = files[barrier.file]
        if not 0 < barrier.line <= len(lines):
            return None
        edit = _insert_fence if barrier.barrier in FENCES else _strengthen
        if not edit(lines, barrier):
            return None
    return files


def unified_diff(edited: dict[str, list[str]], read: Callable[[str], list[str]]) -> str:
    """Write edits as `patch -p1` reads them."""

    def whole(lines: list[str]) -> list[str]:
        return lines[:-1] if lines[-1:] == [""] else lines

    def path(file: str) -> str:
        # No patch may reach outside the folder in which it is applied.
        name = posixpath.basename(file) if file.startswith(("/", "../")) else file
        # Without a tab after it, `patch` ends a name at its first space.
        return f"{name}\t" if " " in name else name

    return "\n".join(
        line
        for file, lines in edited.items()
        for line in difflib.unified_diff(
            whole(read(file)), whole(lines), f"a/{path(file)}", f"b/{path(file)}", lineterm=""
        )
    )


def _code(lines: Iterable[str]) -> list[str]:
    """Drop comments, preprocessor lines and blank lines."""
    text = re.sub(r"(?s)/\*.*?\*/|//[^\n]*", "", "\n".join(lines))
    return [line for line in text.split("\n") if line.strip() and not line.lstrip().startswith("#")]


def _insert_fence(lines: list[str], barrier: Barrier) -> bool:
    index = barrier.line - 1
    line, above = lines[index], ["", *_code(lines[:index])]
    indent = line[: len(line) - len(line.lstrip())]
    if not indent or _NOT_A_STATEMENT.match(line):
        return False
    # Not in the middle of a statement, nor under a loop that has no braces.
    if not above[-1].rstrip().endswith((";", "{", "}", ":")) and not _add_braces(lines, index):
        return False
    name = barrier.barrier
    if name == "smp_mb" and _VOID_ATOMIC.fullmatch(_COMMENT.sub("", line)):
        name = "smp_mb__before_atomic"
    elif name == "smp_mb" and _VOID_ATOMIC.fullmatch(above[-1]):
        is_unconditional = above[-2].rstrip().endswith((";", "{", "}"))
        name = "smp_mb__after_atomic" if is_unconditional else name
    lines.insert(index, f"{indent}{name}();")
    return True


def _add_braces(lines: list[str], index: int) -> bool:
    """Put braces round this line, if it is the whole body of an `if` that has no `else`."""
    head = _IF.fullmatch(lines[index - 1])
    body, below = _COMMENT.sub("", lines[index]).strip(), [*_code(lines[index + 1 :]), ""]
    if not head or not body.endswith(";") or body.count(";") > 1 or _ELSE.match(below[0]):
        return False
    if head[0].count("(") != head[0].count(")"):
        return False
    lines[index - 1] = f"{head[0].rstrip()} {{"
    lines.insert(index + 1, f"{head[1]}}}")
    return True


def _strengthen(lines: list[str], barrier: Barrier) -> bool:
    line = lines[barrier.line - 1]
    rewrites = _REWRITES[barrier.barrier]
    if sum(len(re.findall(pattern, _COMMENT.sub("", line))) for pattern, _ in rewrites) != 1:
        return False
    for pattern, replacement in rewrites:
        line = re.sub(pattern, replacement, line, count=1)
    lines[barrier.line - 1] = line
    return True
