"""kconc audit"""

import argparse

from kconc_lab.cli.options import (
    add_guest_options,
    add_save_option,
    add_search_options,
    effort_of,
    open_guest,
    save_of,
    target_of,
)
from kconc_lab.cli.output import print_json


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("target", metavar="TARGET", help="a scenario file or a case")
    parser.add_argument(
        "files", nargs="*", metavar="PATH", help="only the barriers in these files or folders"
    )
    add_save_option(parser)
    add_search_options(parser)
    add_guest_options(parser)


def run(args: argparse.Namespace) -> int:
    from kconc_lab.hunting.audit import audit

    target, effort, save = target_of(args), effort_of(args), save_of(args, args.target)
    with open_guest(args) as guest:
        audited = audit(guest, target, args.files, **effort, save=save)
    if args.json:
        for record in audited.records():
            print_json(record)
    else:
        print(audited)
    return audited.result.exit_status
