"""Rebuild with moved code, breaking off at random moments, and replay the old findings there."""

import argparse
import contextlib
import multiprocessing
import os
import random
import signal
import time
from pathlib import Path

from kconc_lab import Finding, Guest, InputError, build, hunt, replay
from kconc_lab.building.builder import kernel_edited
from kconc_lab.building.kernel import Kernel
from kconc_lab.building.tree import trees_folder
from kconc_lab.cases import cases

# Its site moves the ids of all that are linked after it.
ONE_MORE_SITE = "\nstatic void __used one_more_site(int *word) { WRITE_ONCE(*word, 1); }\n"


def spread(lines: list[str], findings: list[Finding], file: str) -> str:
    """Put a comment before each line that has a site, so that no one shift fits them all."""
    frames = (frame for found in findings for site in found.sites for frame in site.frames)
    named = {frame.line for frame in frames if frame.file == file}
    return "\n".join("/* moved */\n" * (n in named) + text for n, text in enumerate(lines, 1))


def edits_that_move(kernel: Kernel, findings: list[Finding]) -> dict[str, str]:
    """Change each C file that a schedule names, in a way that no earlier build has seen."""
    files = {site.frames[-1].file for found in findings for site in found.sites if site.frames}
    top = f"/* {time.time()} */\n\n\n"
    return {
        file: top + spread(kernel.source_lines(file), findings, file) + ONE_MORE_SITE
        for file in files
        if file.endswith(".c") and not file.startswith("kernel/sched/")
    }


def processes_in_trees() -> int:
    count = 0
    for link in Path("/proc").glob("[0-9]*/cwd"):
        with contextlib.suppress(OSError):
            count += link.readlink().is_relative_to(trees_folder())
    return count


def build_until_interrupted(kernel: Kernel, edits: dict[str, str]) -> None:
    with contextlib.suppress(KeyboardInterrupt):
        kernel_edited(kernel, edits)


def break_off(kernel: Kernel, edits: dict[str, str], blow: signal.Signals, moment: float) -> str:
    builder = multiprocessing.Process(target=build_until_interrupted, args=(kernel, edits))
    builder.start()
    builder.join(moment)
    if builder.exitcode is not None:
        return f"The build ended within {moment:.1f} s, with status {builder.exitcode}."
    assert builder.pid
    os.kill(builder.pid, blow)
    builder.join()
    time.sleep(3)
    return f"{blow.name} after {moment:.1f} s leaves {processes_in_trees()} processes."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--blows", type=int, default=8)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    kernel, chance = build(), random.Random(args.seed)
    with Guest.boot(kernel=kernel) as guest:
        findings = {case.name: found for case in cases() if (found := hunt(guest, case).finding)}
    edits = edits_that_move(kernel, list(findings.values()))
    for number in range(args.blows):
        blow = (signal.SIGINT, signal.SIGKILL)[number % 2]
        print(break_off(kernel, edits, blow, chance.uniform(0, 30)), flush=True)
    with Guest.boot(kernel=kernel_edited(kernel, edits)) as guest:
        for name, finding in findings.items():
            try:
                sites = finding.sites
                moved = sum(guest.find_site(finding.scenario, s, finding) != s for s in sites)
                print(f"{name}: {moved} sites moved. {replay(guest, finding, times=3)}")
            except InputError as error:
                print(f"{name}: {error}")


if __name__ == "__main__":
    main()
