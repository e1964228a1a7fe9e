"""kconc grade"""

import argparse
from dataclasses import asdict

from kconc_lab.cli.output import EXIT_DONE, EXIT_ERROR, encodable, print_json
from kconc_lab.course import Mark, grade


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="saved answers, in subfolders too")
    parser.add_argument("--challenges", metavar="FILE", help="your own (default: the course's)")


def run(args: argparse.Namespace) -> int:
    marks = grade(args.folder, args.challenges)
    for mark in marks:
        if not args.json:
            print(_harmless(_line(mark)))
        elif mark.challenge is None:
            print_json({"file": mark.file, "error": mark.message})
        else:
            print_json(asdict(mark))
    refused, solved = sum(m.challenge is None for m in marks), sum(m.solved for m in marks)
    if not args.json:
        print(f"{solved} solved, {len(marks) - solved - refused} unsolved, {refused} refused")
    return EXIT_ERROR if refused else EXIT_DONE


def _line(mark: Mark) -> str:
    if mark.challenge is None:
        return f"refused   {mark.file}: {mark.message}"
    word = "solved" if mark.solved else "unsolved"
    return f"{word:9} {mark.file} ({mark.challenge}): {mark.message}"


def _harmless(line: str) -> str:
    """Keep a student's text from steering the terminal, or forging a line of its own."""
    shown = "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in line)
    return encodable(shown)
