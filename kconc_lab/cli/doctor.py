"""kconc doctor"""

import argparse

from kconc_lab.building.doctor import doctor
from kconc_lab.cli.output import EXIT_DONE, EXIT_ERROR, print_json


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It has none of its own."""


def run(args: argparse.Namespace) -> int:
    health = doctor()
    if args.json:
        print_json({"ok": health.ok, **vars(health)})
    else:
        print(health)
    return EXIT_DONE if health.ok else EXIT_ERROR
