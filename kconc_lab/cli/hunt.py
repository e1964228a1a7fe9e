"""kconc hunt"""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from kconc_lab.cli.options import (
    add_expect_option,
    add_guest_options,
    add_search_options,
    effort_of,
    expected_of,
    open_guest,
    target_of,
)
from kconc_lab.cli.output import EXIT_DONE, EXIT_FOUND, likeness_record, print_json
from kconc_lab.core.files import check_writable

if TYPE_CHECKING:
    from kconc_lab.hunting.hunt import Hunt


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("target", metavar="TARGET", help="a scenario file, a program or a case")
    parser.add_argument("--save", type=Path, metavar="FILE", help="write the finding here")
    add_search_options(parser)
    add_expect_option(parser)
    add_guest_options(parser)


def run(args: argparse.Namespace) -> int:
    from kconc_lab.hunting.hunt import hunt

    target, effort, expected = target_of(args), effort_of(args), expected_of(args)
    if args.save:
        check_writable(args.save, unless_same_as=Path(args.target))
    with open_guest(args) as guest:
        result = hunt(guest, target, **effort, expect=expected)
    if result.finding and args.save:
        result.finding.save(args.save)
    if args.json:
        print_json(hunt_record(result))
    else:
        print(result)
    return EXIT_FOUND if result.found else EXIT_DONE


def hunt_record(result: Hunt) -> dict[str, object]:
    """Give the keys that --json prints."""
    record: dict[str, object] = {
        "found": result.found,
        "runs": result.runs,
        "seconds": round(result.seconds, 3),
        "exhausted": result.exhausted,
        "notes": result.notes,
    }
    if not (finding := result.finding):
        return record | {"unexplored": result.unexplored}
    stack = [vars(frame) for frame in finding.report.stack]
    return (
        record
        | likeness_record(result.likeness)
        | {
            "title": finding.title,
            "kind": finding.kind,
            "stack": stack,
            "steps": finding.steps(),
        }
    )
