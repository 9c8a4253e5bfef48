"""Hand out the assignments, each student with their own data, mark them and give feedback."""

import argparse
import shlex
import sys
from pathlib import Path

try:
    from coursework.feedback import feedback
    from coursework.handouts import hand_out
    from coursework.marks import mark

    from equate_lib.errors import EquatingError
except ModuleNotFoundError as missing:
    sys.exit(
        f"Error: this Python has no {missing.name}. At the top of the clone, run: "
        f'{shlex.quote(sys.executable)} -m pip install ".[grading]"'
    )

SOURCES = Path(__file__).resolve().parent


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    out, marking, pages = (
        commands.add_parser(job.__name__.replace("_", "-"), help=job.__doc__)
        for job in (hand_out, mark, feedback)
    )
    for command, job in ((out, hand_out), (marking, mark), (pages, feedback)):
        command.set_defaults(job=job)
        command.add_argument(
            "--course", dest="folder", type=Path, required=True, help="the course's folder"
        )
        command.add_argument(
            "--assignment",
            dest="names",
            metavar="NAME",
            action="append",
            help="only this assignment, such as random_groups; may be repeated",
        )
    out.add_argument("roster", type=Path, help="a text file with one student identifier a line")
    out.add_argument("--seed", type=int, help="the course's seed; by default a new one")
    out.add_argument("--sources", type=Path, help="a folder of your own assignments")
    out.add_argument("--replace", action="store_true", help="accept edits that change a handout")
    out.set_defaults(bundled=SOURCES)
    marking.add_argument("--timeout", type=float, help="seconds allowed a cell; by default 120")
    given = vars(parser.parse_args(arguments))
    try:
        given.pop("job")(**given)
    except (EquatingError, OSError) as error:
        sys.exit(f"Error: {error}")


if __name__ == "__main__":
    main()
