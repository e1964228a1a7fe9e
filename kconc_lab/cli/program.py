"""kconc program"""

import argparse
from dataclasses import replace
from pathlib import Path

from kconc_lab.cli.options import add_describe_option, descriptions_of
from kconc_lab.cli.output import EXIT_DONE, print_json
from kconc_lab.core.errors import InputError
from kconc_lab.core.finding import Finding
from kconc_lab.programs.descriptions import descriptions_in
from kconc_lab.programs.program import Program, program_in
from kconc_lab.system.progress import say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help="a program, or a finding that holds one")
    add("--race", nargs=2, type=int, metavar="N", help="race these two calls, counted from 0")
    add("--c", action="store_true", help="write it as a scenario in C")
    add_describe_option(parser)
    add("--kernel", metavar="NAME", help="take the descriptions' headers from this kernel")


def run(args: argparse.Namespace) -> int:
    if Finding.is_in(args.file):
        program = _program_of(Finding.load(args.file), args.file)
    else:
        program = Program.load(args.file, descriptions_of(args))
    program = program.race(*args.race) if args.race else program
    text = program.c_scenario().source if args.c else _readable_alone(program)
    if args.json:
        lacking = [{"line": line, "call": name} for line, name in program.lacking]
        record = {"racing": program.racing, "lacking": lacking, "notes": program.notes}
        print_json({"text": text, **record})
    else:
        for remark in program.remarks:
            say(f"Note: {remark}.")
        print(text, end="")
    return EXIT_DONE


def _program_of(finding: Finding, file: str) -> Program:
    if not (program := program_in(finding.scenario)):
        raise InputError(f"{file} holds no program. Give a finding of `kconc fuzz`.")
    if steps := finding.steps():
        say(f"Note: in the finding, {'; '.join(steps)}.")
    return replace(program, name=f"{Path(file).stem}.syz")


def _readable_alone(program: Program) -> str:
    """Add the descriptions only if some are not ours."""
    used = (call.syscall for call in program.calls)
    pairs = ((syscall, descriptions_in().syscall(syscall.name)) for syscall in used)
    is_ours = all(ours and ours.text == syscall.text for syscall, ours in pairs)
    return str(program) if is_ours else program.scenario().source
