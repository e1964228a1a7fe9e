"""kconc diagnose"""

import argparse
from pathlib import Path

from kconc_lab.cli.options import (
    add_guest_options,
    add_save_option,
    add_search_options,
    descriptions_of,
    effort_of,
    open_guest,
    save_of,
)
from kconc_lab.cli.output import print_json
from kconc_lab.core.files import check_writable, write_atomically
from kconc_lab.system.progress import say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "target", metavar="TARGET|FINDING", help="a scenario file, a case, or a saved finding"
    )
    add_save_option(parser)
    parser.add_argument("--litmus", type=Path, metavar="FILE", help="write its litmus test here")
    parser.add_argument(
        "--confirm", action="store_true", help="compile the best fix's patch, and hunt again"
    )
    add_search_options(parser)
    add_guest_options(parser)


def run(args: argparse.Namespace) -> int:
    from kconc_lab.diagnosis.diagnose import diagnose, read_subject

    subject = read_subject(
        args.target,
        fixed=args.fixed,
        without=args.without,
        added=args.added,
        defines=args.defines,
        descriptions=descriptions_of(args),
    )
    effort = effort_of(args)
    save = save_of(args, args.target)
    for other in (args.target, save or args.target) if args.litmus else ():
        check_writable(args.litmus, unless_same_as=Path(other))
    with open_guest(args) as guest:
        diagnosis = diagnose(guest, subject, confirm=args.confirm, save=save, **effort)
    if args.json:
        print_json(diagnosis.record())
    else:
        print(diagnosis)
    try:
        if diagnosis.litmus and args.litmus:
            write_atomically(args.litmus, diagnosis.litmus.encode())
    except OSError as error:
        say(f"kconc: cannot write {args.litmus}: {error.strerror}. The test is in the report.")
    return diagnosis.hunt.exit_status
