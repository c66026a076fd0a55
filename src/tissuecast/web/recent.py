"""The latest results, which a preview starts from and a report is made of."""

import secrets
from collections import deque
from typing import Generic, TypeVar

Result = TypeVar("Result")


class Recent(Generic[Result]):
    """Each result has a ticket that only its page knows."""

    def __init__(self) -> None:
        self._kept: deque[tuple[str, Result]] = deque(maxlen=4)

    def keep(self, result: Result) -> str:
        self._kept.append((ticket := secrets.token_urlsafe(), result))
        return ticket

    def get(self, ticket: str) -> Result | None:
        return dict(self._kept.copy()).get(ticket)
