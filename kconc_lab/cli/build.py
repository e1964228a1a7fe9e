"""kconc build"""

import argparse

from kconc_lab.cli.output import EXIT_DONE, print_json


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--source", metavar="DIR|TARBALL", help="a Linux tree, never modified (default: Debian's)"
    )
    parser.add_argument("--config", metavar="FILE", help="a fragment, or a whole .config")
    parser.add_argument(
        "--instrument",
        action="append",
        default=[],
        metavar="PATH",
        help="also trace this file or folder of the tree",
    )
    parser.add_argument("--name", default="default", help="what --kernel will call it")
    parser.add_argument("--reset", action="store_true", help="forget what the name was built from")


def run(args: argparse.Namespace) -> int:
    from kconc_lab.guest.checked_build import build

    kernel = build(
        args.source,
        config=args.config,
        instrument=args.instrument,
        name=args.name,
        reset=args.reset,
    )
    if args.json:
        print_json(
            {
                "name": args.name,
                "release": kernel.release,
                "hash": kernel.hash,
                "vmlinux": str(kernel.vmlinux),
                "dropped": kernel.dropped,
            }
        )
        return EXIT_DONE
    if kernel.dropped:
        print("Dropped from the configuration:", *kernel.dropped, sep="\n  ")
    print(f"Kernel {args.name} is ready: Linux {kernel.release}, {kernel.vmlinux}")
    return EXIT_DONE
