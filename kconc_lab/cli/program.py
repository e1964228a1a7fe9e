"""kconc program"""

import argparse
from pathlib import Path

from kconc_lab.cli.options import add_describe_option, descriptions_of
from kconc_lab.cli.output import EXIT_DONE, print_json
from kconc_lab.core.errors import InputError
from kconc_lab.core.finding import Finding
from kconc_lab.core.progress import say
from kconc_lab.programs.program import Program


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help="a program, or a finding that holds one")
    add("--race", nargs=2, type=int, metavar="N", help="race these two calls, counted from 0")
    add("--c", action="store_true", help="write it as a scenario in C")
    add_describe_option(parser)
    add("--kernel", metavar="NAME", help="take the descriptions' headers from this kernel")


def run(args: argparse.Namespace) -> int:
    if Finding.is_in(args.file):
        scenario = Finding.load(args.file).scenario
        if not scenario.is_program:
            raise InputError(f"{args.file} holds no program. Give a finding of `kconc fuzz`.")
        program = Program.parse(scenario.source, f"{Path(args.file).stem}.syz")
    else:
        program = Program.load(args.file, descriptions_of(args))
    program = program.race(*args.race) if args.race else program
    text = program.c_scenario().source if args.c else str(program)
    if args.json:
        lacking = [{"line": line, "call": name} for line, name in program.lacking]
        record = {"racing": program.racing, "lacking": lacking, "notes": program.notes}
        print_json({"text": text, **record})
    else:
        for remark in program.remarks:
            say(f"Note: {remark}.")
        print(text, end="")
    return EXIT_DONE
