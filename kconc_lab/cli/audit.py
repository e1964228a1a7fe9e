"""kconc audit"""

import argparse

from kconc_lab.cli.options import (
    add_guest_options,
    add_search_options,
    effort_of,
    open_guest,
    target_of,
)
from kconc_lab.cli.output import EXIT_DONE, EXIT_FOUND, print_json


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("target", metavar="TARGET", help="a scenario file or a case")
    parser.add_argument(
        "files", nargs="*", metavar="PATH", help="only the barriers in these files or folders"
    )
    add_search_options(parser)
    add_guest_options(parser)


def run(args: argparse.Namespace) -> int:
    from kconc_lab.hunting.audit import audit

    target, effort = target_of(args), effort_of(args)
    with open_guest(args) as guest:
        result = audit(guest, target, args.files, **effort)
    if args.json:
        for verdict in result.verdicts:
            print_json({"found": verdict.title is not None, **vars(verdict)})
    else:
        print(result)
    return EXIT_FOUND if result.found else EXIT_DONE
