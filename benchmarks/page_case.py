"""The synthetic patient of `benchmarks.page`, as the files that a user would bring."""

import numpy as np

FILLS, VISITS, LAST_DAY = 6, 2, 60


def fills(scale):
    """Days and totals. With more of them the expander is filled as far, in smaller steps."""
    days = np.linspace(0, LAST_DAY, scale * FILLS).round()
    return list(zip(days, (22 + 0.5 * days).round(1), strict=True))


def visits(scale):
    """Days, and a tape between marks that were 55 mm apart."""
    days = np.linspace(20, LAST_DAY - 2, scale * VISITS).round()
    return list(zip(days, (62 + 0.16 * days).round(1), strict=True))


def fills_text(scale, between=","):
    return f"Day{between}Total (ml)\n" + "".join(f"{d:g}{between}{v}\n" for d, v in fills(scale))


def visits_text(scale):
    return "day,marks_mm,tape_mm\n" + "".join(f"{d:g},55,{mm}\n" for d, mm in visits(scale))


def case_text(scale, expanders=1):
    days, volumes = (list(map(float, each)) for each in zip(*fills(scale), strict=True))
    tapes = ", ".join(f"{{day = {d:g}, marks_mm = 55, tape_mm = {mm}}}" for d, mm in visits(scale))
    placements = "".join(
        f'[[expander]]\nname = "Scalp {n + 1}"\nsite = "scalp"\nwidth_mm = 38\n'
        f"length_mm = {64 + n}\nnominal_ml = 70\ndays = {days}\nvolumes_ml = {volumes}\n"
        f"visits = [{tapes}]\n"
        for n in range(expanders)
    )
    return f'name = "Synthetic"\nage_years = 6\n{placements}[[defect]]\narea_cm2 = 6\n'


def chosen(name, text):
    """A file as Playwright gives it to the page."""
    return {"name": name, "mimeType": "text/plain", "buffer": text.encode()}
