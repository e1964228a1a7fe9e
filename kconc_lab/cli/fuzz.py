"""kconc fuzz"""

import argparse

from kconc_lab.cli.options import (
    SCHEDULER_HELP,
    STRATEGY_HELP,
    add_describe_option,
    add_expect_option,
    add_kernel_changes,
    add_list_option,
    expected_of,
    positive,
)
from kconc_lab.cli.output import print_json


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--seconds", type=float, default=60.0, metavar="N", help="how long (default: 60)")
    add_list_option(parser, "--calls", "calls", "GROUP", "such as keys or pipe (default: all)")
    add_describe_option(parser)
    add_list_option(parser, "--program", "programs", "FILE", "start from this program too")
    add("--workdir", metavar="DIR", help="keep the work here, and resume from it")
    add("--strategy", default="default", metavar="NAME", help=STRATEGY_HELP)
    add("--seed", type=int, default=0, metavar="N", help="for the programs that are drawn")
    add("--findings", type=positive, metavar="N", help="stop at N new findings")
    add_expect_option(parser)
    add_list_option(parser, "--case", "cases", "NAME", "bring back this case's bug")
    add_kernel_changes(parser)
    add("--jobs", type=positive, default=1, metavar="N", help="guests at a time")
    add("--scheduler", metavar="ADDRESS", help=SCHEDULER_HELP)
    add("--kernel", default="default", metavar="NAME", help="the kernel to boot")
    add("--timeout", type=float, default=5.0, metavar="SECONDS", help="for one run (default: 5)")


def run(args: argparse.Namespace) -> int:
    from kconc_lab.fuzzing.api import fuzz

    options = {name: value for name, value in vars(args).items() if name not in ("json", "run")}
    options["expect"] = expected_of(args)
    burst = fuzz(**options)
    if args.json:
        print_json(burst.record())
    else:
        print(burst)
    return burst.result.exit_status
