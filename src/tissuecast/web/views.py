"""The page and its parts as HTML. Every value is escaped, as in the reports."""

import re
from importlib.metadata import version
from typing import Any

from markupsafe import Markup

from tissuecast.report.page import templates

_TEMPLATES = templates("tissuecast.web")
_TEMPLATES.globals["version"] = version("tissuecast")


def view(template: str, **values: Any) -> Markup:
    return Markup(_TEMPLATES.get_template(template).render(**values))


def report_body(report: str) -> Markup:
    """What stands between a report's title and its footer."""
    # Users' text is escaped, so it holds neither tag.
    return Markup(report.partition("</header>")[2].partition("<footer>")[0])


def report_result(report: str, name: str) -> dict[str, Any]:
    """A result that shows a report, and can save it."""
    saved = {"name": file_name(name, "-report.html"), "text": report}
    return {"html": view("report.html", body=report_body(report)), "report": saved}


def file_name(name: str, ending: str) -> str:
    """A name for a saved file that any system takes."""
    return ("-".join(re.findall(r"\w+", name))[:60] or "case") + ending
