"""Text with `{{ name }}` where a run's values go."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import jinja2
from jinja2 import meta
from jinja2.sandbox import SandboxedEnvironment

from tissuecast.core.errors import InputError, RunFailed


def _printed(value: Any) -> Any:
    # CalculiX reads 20 characters of a number and drops the rest, which may be its exponent.
    return f"{value:.13g}" if isinstance(value, float) else value


_JINJA = SandboxedEnvironment(
    undefined=jinja2.StrictUndefined,
    finalize=_printed,
    keep_trailing_newline=True,
    trim_blocks=True,
    # Jinja's own mark of a comment, {#, is ordinary text in shell scripts.
    comment_start_string="{{#",
    comment_end_string="#}}",
)
_compiled = lru_cache(maxsize=256)(_JINJA.from_string)


@dataclass(frozen=True)
class Template:
    """A Jinja template. `source` names it in messages."""

    source: str
    text: str

    def names(self) -> set[str]:
        """The names that it needs values for."""
        try:
            return meta.find_undeclared_variables(_JINJA.parse(self.text))
        except jinja2.TemplateSyntaxError as error:
            raise InputError(
                f"{self.source}, line {error.lineno}: {error.message} Write an input as "
                "{{ name }}, and put text that has braces of its own between {% raw %} and "
                "{% endraw %}."
            ) from None
        except (RecursionError, ValueError):
            raise InputError(f"{self.source}: an expression is too long. Simplify it.") from None

    def line_of(self, name: str) -> int:
        use = re.search(rf"\{{[{{%][^}}]*\b{re.escape(name)}\b", self.text)
        return 1 + self.text.count("\n", 0, use.start() if use else 0)

    def fill(self, values: Mapping[str, Any]) -> str:
        try:
            return _compiled(self.text).render(values)
        except ArithmeticError as error:
            raise RunFailed(f"{self.source} cannot be filled in: {error}") from None
        except (jinja2.TemplateError, TypeError, ValueError) as error:
            raise InputError(
                f"{self.source} cannot be filled in: {error}. Correct what stands in its braces."
            ) from None
