"""Rewrite the table of constants that the built-in descriptions use, from the guest's headers."""

import re
from pathlib import Path

from kconc_lab.building.builder import kernel_named
from kconc_lab.programs.constants import TABLE, constants_of
from kconc_lab.programs.descriptions import built_in_files


def table_for(headers: Path) -> str:
    numbers = re.findall(r"(__NR_\w+) (\d+)", (headers / "asm/unistd_64.h").read_text())
    values = {name: int(number) for name, number in numbers}
    for declarations in built_in_files().values():
        values |= constants_of(declarations, values, headers)
    lines = (f"{name} = {value}\n" for name, value in sorted(values.items()))
    return "".join(["# For x86-64. scripts/update_constants.py writes this file.\n", *lines])


if __name__ == "__main__":
    TABLE.write_text(table_for(kernel_named("default").headers))
