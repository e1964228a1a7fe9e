"""The values of constants: ours from a table, and a user's from the headers that they include."""

import functools
import re
import shutil
import subprocess
from collections.abc import Collection, Sequence
from pathlib import Path

from kconc_lab.core.errors import InputError, SetupError
from kconc_lab.programs.grammar import NUMBER, whole_number
from kconc_lab.programs.syzlang import Declaration

TABLE = Path(__file__).parent / "calls/constants.const"

_SECONDS_ALLOWED = 60


@functools.cache
def built_in_constants() -> dict[str, int]:
    """Read the table that scripts/update_constants.py writes."""
    pairs = re.findall(r"(?m)^(\w+) = (\S+)$", TABLE.read_text())
    return {name: int(value, 0) for name, value in pairs}


def constants_of(
    declarations: Sequence[Declaration], known: Collection[str], headers: Path | None
) -> dict[str, int]:
    """Find one file's constants, but for the known ones. A name with no value is left out."""
    defines = {d.name: d for d in declarations if d.kind == "define"}
    plain = {
        name: whole_number(define.expression)
        for name, define in defines.items()
        if re.fullmatch(NUMBER, define.expression)
    }
    wanted = set(defines)
    if any(declaration.kind == "include" for declaration in declarations):
        mentioned = {name for d in declarations for name in d.names() if name not in d.parameters}
        calls = {f"__NR_{d.name.partition('$')[0]}" for d in declarations if d.kind == "call"}
        wanted |= {name for name in mentioned | calls if not name.islower() and name not in known}
    names = sorted(name for name in wanted - plain.keys() if "$" not in name)
    return plain | (evaluate(declarations, names, headers) if names else {})


def evaluate(
    declarations: Sequence[Declaration], names: Sequence[str], headers: Path | None
) -> dict[str, int]:
    """Ask the compiler. `headers` holds a kernel's, which come before this machine's."""
    lines = ["#define _GNU_SOURCE", "#include <asm/ioctl.h>", "#include <asm/unistd.h>"]
    for declaration in declarations:
        if declaration.kind == "include":
            header = declaration.name.replace("<uapi/", "<")
            lines += [f"#line {declaration.line}", f"#include {header}"]
        elif declaration.kind == "define":
            lines += [f"#undef {declaration.name}", f"#line {declaration.line}"]
            lines.append(f"#define {declaration.name} ({declaration.expression})")
    try:
        done = _compile(lines, names, headers)
        if done.returncode:
            unknown = set(re.findall(r"undeclared identifier '(\w+)'", done.stderr))
            done = _compile(lines, [name for name in names if name not in unknown], headers)
    except subprocess.TimeoutExpired:
        raise InputError(
            f"{declarations[0].file}: clang took over {_SECONDS_ALLOWED} s for its constants. "
            "Check the includes and defines."
        ) from None
    if done.returncode:
        _refuse(declarations, done.stderr)
    values = re.findall(r"(?m)^@kconc_(\w+) = .*?i64 (-?\d+)", done.stdout)
    return {name: int(value) for name, value in values}


def _compile(
    lines: list[str], names: Sequence[str], headers: Path | None
) -> subprocess.CompletedProcess[str]:
    compiler = shutil.which("clang-19") or shutil.which("clang")
    if not compiler:
        raise SetupError("constants from headers need clang. Run `kconc doctor`, or use numbers.")
    values = (f'#line 1 "{name}"\nlong long kconc_{name} = {name};' for name in names)
    command = [compiler, "-xc", "-", "-S", "-emit-llvm", "-o-", "-w", "-ferror-limit=0"]
    return subprocess.run(
        [*command, *(["-isystem", str(headers)] if headers else [])],
        input="\n".join([*lines, *values]),
        capture_output=True,
        text=True,
        errors="replace",
        timeout=_SECONDS_ALLOWED,
    )


def _refuse(declarations: Sequence[Declaration], complaints: str) -> None:
    first = re.search(r"(?m)^(.*?):(\d+):\d+: (?:fatal )?error: (.*)", complaints)
    where, line, cause = first.groups() if first else ("", "1", complaints[:200])
    if where != "<stdin>":
        from_line = re.search(r"<stdin>:(\d+):", complaints)
        uses = (d.line for d in declarations if where == d.name or where in d.names())
        line = str(next(uses, from_line[1] if from_line else 1))
    raise InputError(f"{declarations[0].file}:{line}: {cause}. Check the includes and defines.")
