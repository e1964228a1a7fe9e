"""kconc outcomes"""

import argparse
from pathlib import Path

from kconc_lab.cli.options import (
    add_guest_options,
    add_search_options,
    descriptions_of,
    effort_of,
    open_guest,
)
from kconc_lab.cli.output import EXIT_DONE, print_json
from kconc_lab.core.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("target", metavar="TARGET", help="a scenario file, a program or a case")
    summary = "write each outcome to this new folder, as a finding to replay or diagnose"
    parser.add_argument("--save", type=Path, metavar="FOLDER", help=summary)
    add_search_options(parser)
    add_guest_options(parser)
    parser.set_defaults(strategy="complete")


def run(args: argparse.Namespace) -> int:
    from kconc_lab.hunting.outcomes.search import outcomes
    from kconc_lab.hunting.target import Target

    target = Target.of(args.target, fixed=args.fixed, descriptions=descriptions_of(args))
    target, effort = target.changed(defines=args.defines), effort_of(args)
    if args.save:
        args.save.mkdir(parents=True, exist_ok=True)
        if any(args.save.iterdir()):
            raise InputError(f"{args.save} has files in it. Name a new folder.")
    with open_guest(args) as guest:
        listed = outcomes(guest, target, **effort, without=args.without, added=args.added)
    if args.json:
        for record in listed.records():
            print_json(record)
    else:
        print(listed)
    for number, outcome in enumerate(listed if args.save else ()):
        outcome.finding.save(args.save / f"{number}.json")
    return EXIT_DONE
