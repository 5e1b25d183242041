"""The `bitlore` command. Each subcommand parses options, calls the Python API and prints."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

import bitlore
from bitlore._text import printable
from bitlore.cli import basis, demo, explain, infer, sample

_BAD_INPUT = 2
_INTERRUPTED = 130
_BROKEN_PIPE = 141


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise bitlore.InputError(f"{message} (see {self.prog} --help)")


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Names from a file may not fit the terminal's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        options = _parse(sys.argv[1:] if arguments is None else arguments)
        options.run(options)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return _fail("interrupted", _INTERRUPTED)
    except BrokenPipeError:
        # Python flushes once more on exit, which would fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _BROKEN_PIPE
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except (bitlore.BitloreError, ModuleNotFoundError) as error:
        return _fail(str(error))
    return 0


def _parse(arguments: Sequence[str]) -> argparse.Namespace:
    parser = _Parser(prog="bitlore", description=bitlore.__doc__)
    version = f"bitlore {bitlore.__version__} ({bitlore.simd_level()})"
    parser.add_argument("--version", action="version", version=version)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    modules = {"basis": basis, "infer": infer, "explain": explain, "sample": sample, "demo": demo}
    for name, command in modules.items():
        subparser = commands.add_parser(name, help=command.__doc__, description=command.__doc__)
        command.add_arguments(subparser)
        subparser.set_defaults(run=command.run)
    if arguments and arguments[0] in commands.choices:
        # Only this lets an optional positional follow a flag, and it cannot pass through commands.
        return commands.choices[arguments[0]].parse_intermixed_args(arguments[1:])
    return parser.parse_args(arguments)


def _fail(message: str, status: int = _BAD_INPUT) -> int:
    print(f"bitlore: {printable(message)}", file=sys.stderr)
    return status
