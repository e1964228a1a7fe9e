"""kconc diagnose"""

import argparse
from pathlib import Path

from kconc_lab.cli.hunt import hunt_record
from kconc_lab.cli.options import (
    add_guest_options,
    add_search_options,
    descriptions_of,
    effort_of,
    open_guest,
)
from kconc_lab.cli.output import EXIT_DONE, EXIT_FOUND, print_json
from kconc_lab.core.files import check_writable, write_atomically


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "target", metavar="TARGET|FINDING", help="a scenario file, a case, or a saved finding"
    )
    parser.add_argument("--save", type=Path, metavar="FILE", help="write the finding here")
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
    for output in filter(None, (args.save, args.litmus)):
        check_writable(output, unless_same_as=Path(args.target))
    with open_guest(args) as guest:
        result = diagnose(guest, subject, confirm=args.confirm, **effort)

    if result.hunt.finding and args.save:
        result.hunt.finding.save(args.save)
    if result.litmus and args.litmus:
        write_atomically(args.litmus, result.litmus.encode())
    if args.json:
        trials = [
            vars(trial)
            | {"fix": [vars(barrier) for barrier in trial.fix]}
            | {"held": trial.held, "diff": result.diffs.get(trial.fix)}
            for trial in result.trials
        ]
        record = {
            "fixes": [trial["fix"] for trial in trials if trial["held"]],
            "trials": trials,
            "litmus": result.litmus,
            "lkmm_allows": result.lkmm_allows,
            "diff": result.diff,
            "confirmed": result.confirmation and not result.confirmation.run,
            "report": repr(result),
        }
        print_json(hunt_record(result.hunt) | record)
    else:
        print(result)
    return EXIT_FOUND if result.hunt.found else EXIT_DONE
