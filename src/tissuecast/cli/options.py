"""The options that mean the same in every command."""

from pathlib import Path
from typing import Annotated

from cyclopts import App, Group, Parameter, validators

from tissuecast.core.errors import MOST_WORKERS

Json = Annotated[
    bool,
    Parameter(name="--json", show_default=False, help="Print one JSON object instead of a table."),
]
Out = Annotated[
    Path | None,
    Parameter(help="A folder for the report and data. Another study's are never overwritten."),
]
Seed = Annotated[
    int,
    Parameter(validator=validators.Number(gte=0), help="Equal seeds give equal results."),
]
Workers = Annotated[
    int | None,
    Parameter(
        validator=validators.Number(gte=1, lte=MOST_WORKERS),
        help="Processes to run at once; by default one for each core. Results do not depend on it.",
    ),
]


def commands(name: str, help: str) -> App:
    """An application's commands, whose help lists the arguments and the plain options first."""
    options, arguments = Group("Options", sort_key=0), Group("Arguments", sort_key=-1)
    return App(name=name, help=help, group_parameters=options, group_arguments=arguments)


def given(options: object) -> dict:
    """The options of one group that were given."""
    values = vars(options) if options else {}
    return {name: value for name, value in values.items() if value is not None}


def flag(name: str) -> str:
    """The option that sets an argument."""
    return "--" + name.replace("_", "-")
