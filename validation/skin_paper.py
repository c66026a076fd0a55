"""Our figures beside the paper's Table 3, and beside its authors' own Abaqus field.

    python -m validation.skin_paper

The paper is "Multi-Fidelity Gaussian Process Surrogate Modeling of Pediatric Tissue Expansion".
The field is from Han et al., Acta Biomaterialia 2022 (doi:10.1016/j.actbio.2021.10.007). It is not
shipped: that part runs if TISSUECAST_DATA names a folder that holds `FIELD`.
"""

import os
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.interpolate import griddata

from tissuecast import skin
from tissuecast.cli.progress import show_progress
from validation.skin_cases import RATIOS, patient

FIELD = "skin/abaqus_iso_theta_day7_10x10.csv"

# The mean and SD of each of RATIOS on the last day.
_FACE = (1.82, 0.04), (1.44, 0.01), (1.58, 0.04), (1.25, 0.01)
TABLE_3 = {
    "anterior face": _FACE,
    "lower face": _FACE,
    "forehead": ((1.65, 0.03), (1.35, 0.01), (1.43, 0.03), (1.17, 0.01)),
    "posterior scalp": ((2.03, 0.05), (1.81, 0.03), (1.67, 0.04), (1.48, 0.02)),
    "clavicle": ((2.09, 0.06), (1.86, 0.03), (1.81, 0.05), (1.64, 0.03)),
    "anterior scalp": ((3.59, 0.13), (3.05, 0.07), (2.76, 0.11), (2.26, 0.06)),
}


def field_error(data):
    """The RMS relative error of area stretch at the 100 points of the pig model on day 7."""
    shear, lame = 0.74, 0.544
    tissue = skin.Skin(
        shear_modulus_mpa=shear,
        poisson=lame / (2 * (lame + shear)),
        growth_rate_per_hour=0.045,
        critical_stretch=1.1982,
        margin_mm=(30, 20),
    )
    expander = skin.Rectangle(width_mm=40, length_mm=60)
    result = skin.simulate(expander, skin.Protocol([0, 7], [60, 60]), tissue, fields=True)
    middles = result["rest_mm"].values[result["surface"].values].mean(axis=1)[:, :2]
    grid = np.arange(14, 87, 8) - 50
    points = tuple(np.meshgrid(grid, grid, indexing="ij"))
    ours = griddata(middles, result["surface_stretch"].values[-1], points)
    theirs = np.loadtxt(Path(data) / FIELD, delimiter=",")
    return float(np.sqrt(np.mean((ours / theirs - 1) ** 2)))


def beside_paper(expander):
    ours = expander.to_dict()
    return {
        name: f"{ours[name]['mean']:.2f} ({ours[name]['sd']:.2f}) / {mean:.2f} ({sd:.2f}) "
        f"{ours[name]['mean'] / mean - 1:+.1%}"
        for name, (mean, sd) in zip(RATIOS, TABLE_3[expander.name], strict=True)
    } | {"footprint_gain_cm2": "{low:.1f} to {high:.1f}".format(**ours["footprint_gain_cm2"])}


if __name__ == "__main__":
    with show_progress() as progress:
        first, second = (
            skin.forecast(patient(number), prior="published", progress=progress)
            for number in (1, 2)
        )
    table = {each.name: beside_paper(each) for each in (*first.expanders, *second.expanders)}
    print(f"Ours / the paper's, as mean (SD)\n{pd.DataFrame(table).T.to_string()}")
    gain = first.to_dict()["footprint_gain_cm2"]
    print("Patient 1's footprint gain: {mean:.1f} cm², {low:.1f} to {high:.1f}".format(**gain))
    print(f"Its chance of cover: {first.chance_of_cover:.3f}")
    if data := os.environ.get("TISSUECAST_DATA"):
        print(f"The Abaqus field: {field_error(data):.2%} RMS")
