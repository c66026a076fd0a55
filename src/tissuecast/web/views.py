"""The page and its parts as HTML. Every value is escaped, as in the reports."""

from importlib.metadata import version
from typing import Any

from tissuecast.report.page import templates
from tissuecast.web.fields import FIELDS

_TEMPLATES = templates("tissuecast.web")
_TEMPLATES.globals.update(fields=FIELDS, version=version("tissuecast"))


def view(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(template).render(**values)
