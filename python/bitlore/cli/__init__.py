"""The `bitlore` command. Each subcommand parses options, calls the Python API and reports."""

import io
import os
import sys
import warnings
from argparse import Namespace
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

import bitlore
from bitlore._base.signals import ending_as_interrupt
from bitlore.cli import common
from bitlore.cli.report import INTERRUPTED, complain, run_command, show

_COMMANDS = ("basis", "mcm", "infer", "explain", "sample", "art1", "encode", "btn", "batch", "demo")
_BAD_INPUT = 2
_BROKEN_PIPE = 141


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:
            setattr(sys, name, Path(os.devnull).open("w"))  # noqa: SIM115
    with ending_as_interrupt():
        return _run(sys.argv[1:] if arguments is None else arguments)


def _run(arguments: Sequence[str]) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Names from a file may not fit the terminal's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        options = _parse(arguments)
        # Reports carry these. Filters are global, so no thread of a batch may set its own.
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", bitlore.InputWarning)
            warnings.simplefilter("ignore", bitlore.MixingWarning)
            report = run_command(options.module, options)
        show(report, options)
        status = report.status
    except KeyboardInterrupt:
        status = INTERRUPTED
    except BrokenPipeError:
        # Python flushes once more on exit, which would fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _BROKEN_PIPE
    except common.REPORTED_ERRORS as error:
        complain(common.describe(error))
        return _BAD_INPUT
    if status == INTERRUPTED:
        complain("interrupted")
    return status


def _parse(arguments: Sequence[str]) -> Namespace:
    parser = common.Parser(prog="bitlore", description=bitlore.__doc__)
    version = f"bitlore {bitlore.__version__} ({bitlore.simd_level()})"
    parser.add_argument("--version", action="version", version=version)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    # Only the help needs more than the command that was named.
    named = [name for name in arguments[:1] if name in _COMMANDS]
    for name in named or _COMMANDS:
        command = import_module(f"bitlore.cli.{name}")
        subparser = commands.add_parser(name, help=command.__doc__, description=command.__doc__)
        command.add_arguments(subparser)
        subparser.set_defaults(module=command)
    if named and named[0] not in ("btn", "batch"):
        # Only this lets an optional positional follow a flag, and it cannot pass through commands.
        return commands.choices[named[0]].parse_intermixed_args(arguments[1:])
    return parser.parse_args(arguments)
