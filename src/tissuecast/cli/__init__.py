"""The command line: arguments, progress and printing. No numerics."""

from tissuecast.cli.app import main

__all__ = ["main"]
