"""Lengths of time as users type them."""

import re

_UNITS = {"s|secs?|seconds?": 1, "m|mins?|minutes?": 60, "h|hrs?|hours?": 3600, "d|days?": 86400}


def seconds_in(text: str) -> float | None:
    """The seconds that a time such as "2.5 min" spells, if it spells any."""
    text = re.sub(r"(?<=\d),(?!\d{3})", ".", text.strip().lower())  # 1,200 may be thousands.
    for unit, size in _UNITS.items():
        if found := re.fullmatch(rf"(\d{{1,6}}|\d{{0,6}}\.\d+)\s*(?:{unit})", text):
            return size * float(found[1])
    return None
