"""kconc kernel"""

import argparse

from kconc_lab.cli.output import EXIT_DONE, print_json


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", choices=["export", "import"])
    parser.add_argument("file", metavar="FILE", help="the archive to write or read")
    parser.add_argument("--name", default="default", help="what --kernel calls the kernel")


def run(args: argparse.Namespace) -> int:
    from kconc_lab.building.archive import export_kernel, import_kernel

    action = export_kernel if args.action == "export" else import_kernel
    kernel = action(args.file, name=args.name)
    if args.json:
        print_json(
            {"file": args.file, "name": args.name, "release": kernel.release, "hash": kernel.hash}
        )
    else:
        where = "is now in" if args.action == "export" else "is ready, from"
        print(f"Kernel {args.name} (Linux {kernel.release}) {where} {args.file}")
    return EXIT_DONE
