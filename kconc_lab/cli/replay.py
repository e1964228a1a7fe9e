"""kconc replay"""

import argparse

from kconc_lab.cli.options import add_guest_options, open_guest, positive
from kconc_lab.cli.output import EXIT_DONE, EXIT_FOUND, print_json
from kconc_lab.core.finding import Finding
from kconc_lab.hunting.replay import replay


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("finding", metavar="FINDING", help="a file from `kconc hunt --save`")
    parser.add_argument("--times", type=positive, default=1, metavar="N", help="run it N times")
    add_guest_options(parser)


def run(args: argparse.Namespace) -> int:
    finding = Finding.load(args.finding)
    with open_guest(args) as guest:
        result = replay(guest, finding, times=args.times)
    if args.json:
        print_json({"times": result.times, "reproduced": result.reproduced, "title": finding.title})
    else:
        if result.run.report:
            print(result.run.report.text, end="\n\n")
        print(result)
    return EXIT_FOUND if result.reproduced else EXIT_DONE
