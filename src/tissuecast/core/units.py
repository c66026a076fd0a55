"""The units that a table's header or cells may name.

Each mapping gives the size of every spelling, in lower case, in the unit that it is named after.
"""

import re
from collections.abc import Mapping

Units = Mapping[str, float]


def _spelt(sizes: Units) -> Units:
    return {word: size for spellings, size in sizes.items() for word in spellings.split()}


SECONDS = _spelt(
    {
        "s sec secs second seconds": 1,
        "ms msec millisecond milliseconds": 1e-3,
        "μs us microsecond microseconds": 1e-6,
        "ns": 1e-9,
        "min mins minute minutes": 60,
        "h hr hrs hour hours": 3600,
    }
)
DAYS = _spelt({"d day days": 1, "wk wks week weeks": 7, "h hr hrs hour hours": 1 / 24})
MM = _spelt({"mm": 1, "cm": 10, "m": 1e3, "μm um": 1e-3, "inch inches": 25.4})
CM2 = _spelt({"cm2 cm²": 1, "mm2 mm²": 0.01})
ML = _spelt({"ml mls cc ccs cm3 cm³": 1, "l litre litres liter liters": 1e3, "μl ul": 1e-3})
MPA = _spelt({"mpa": 1, "kpa": 1e-3, "pa": 1e-6})
WATTS = _spelt({"w watt watts": 1, "mw milliwatt milliwatts": 1e-3, "kw": 1e3})

_ANY = re.compile(
    r"[(\[].*[)\]]|[-%]?|°|°?[CFK]|cc|days?|weeks?|hours?|hr|min|deg|rad|[dh]|[ymd/.-]{8,10}"
    r"|[nµμumckMG]?(m|l|L|g|s|N|Pa|W|J)\^?[23²³]?|\w+/\w+"
    r"|(?i:[mk]?[wn]|watts?|sec|px|k?hz|[kmg]?pa|pa[ .·*]s|n[ .·*]?m?m|mmhg|bar|psi|m?mol|rpm|cp)"
)


def is_unit(text: str) -> bool:
    """Whether `text` looks like the unit of any quantity, or like the lack of one."""
    return bool(_ANY.fullmatch(text))
