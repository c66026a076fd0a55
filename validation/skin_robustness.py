"""Does the finite-element solver converge on random cases, many far beyond clinical use?

    python -m validation.skin_robustness [--cases 300] [--seed 1]

Shapes take turns. Sides are 20 to 200 mm and the tissue comes from the wide prior. Volume over
base area reaches up to 1.5 times the width, and in three cases of ten exactly that. Visits are from
an hour to three weeks apart. Three cases of ten start below the empty volume, and half have a
withdrawal, of part or all. Runs are stored, so the script resumes.
"""

import argparse

import numpy as np
import pandas as pd

import tissuecast as tc
from tissuecast import skin
from tissuecast.cli.progress import show_progress
from tissuecast.skin.prior import assumptions, realise
from validation.skin_cases import stored


def random_expander(shape, rng):
    width, length = np.sort(rng.uniform(20, 200, 2))
    if shape == 0:
        return skin.Rectangle(width_mm=width, length_mm=length)
    if shape == 1:
        return skin.Round(diameter_mm=rng.uniform(20, 200))
    if width > 0.9 * length:
        return random_expander(shape, rng)
    area = rng.uniform(*skin.Crescent.areas_cm2(width, length))
    return skin.Crescent(width_mm=width, length_mm=length, area_cm2=area)


def random_protocol(expander, rng):
    depth = 1.5 if rng.random() < 0.3 else rng.uniform(0.2, 1.5)
    shares = np.sort(rng.uniform(size=rng.integers(2, 8)))
    volumes = list(shares / shares[-1] * depth * expander.across_mm * expander.base_cm2 / 10)
    if rng.random() < 0.3:
        volumes[0] = rng.uniform() * expander.empty_ml
    if rng.random() < 0.5:
        visit = rng.integers(1, len(volumes) + 1)
        volumes.insert(visit, volumes[visit - 1] * rng.choice([0, rng.uniform(0.1, 0.9)]))
    gaps = rng.choice([1 / 24, 1, 3, 7, 21], len(volumes))
    return skin.Protocol(np.append(0, gaps.cumsum()), [*volumes, volumes[-1]])


def random_case(shape, rng):
    expander = random_expander(shape, rng)
    placement = skin.Placement("synthetic", None, expander, random_protocol(expander, rng))
    known = assumptions(skin.Case("synthetic", placements=(placement,)), placement, "wide")
    values = {name: rng.uniform(*v) if isinstance(v, tuple) else v for name, v in known.items()}
    expander, tissue = realise(expander, values)
    return expander, placement.protocol, tissue


def trial(inputs, rng):
    expander, protocol, tissue = random_case(int(inputs["shape"]), rng)
    result = skin.simulate(expander, protocol, tissue)
    loaded = result["volume_ml"] > expander.empty_ml
    error = abs(result["cavity_ml"] / result["volume_ml"].where(loaded) - 1)
    return {
        "volume_error": float(error.max()),
        "refined": float(result.attrs["refinement"] > 1),
        "largest_stretch": float(result["stretch_max"].max()),
        "least_growth_step": float(result["growth_avg"].diff("day").min()),
    }


def design(cases):
    return pd.DataFrame({"shape": np.arange(cases) % 3})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--cases", type=int, default=300)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    with show_progress() as progress:
        runs = tc.run(
            trial,
            design(options.cases),
            seed=options.seed,
            workers=options.workers,
            progress=progress,
            **stored(f"robustness-{options.seed}"),
        )
    print(f"{len(runs)} of {options.cases} cases converged")
    print(f"{runs.outputs['refined'].sum().item():.0f} of them needed a finer mesh")
    print(f"largest error of the volume: {float(runs.outputs['volume_error'].max()):.1e}")
    print(f"largest area stretch: {float(runs.outputs['largest_stretch'].max()):.1f}")
    print(f"seconds a case: median {runs.seconds.median():.2f}, most {runs.seconds.max():.1f}")
    if len(runs.failures):
        raise SystemExit(runs.failures.to_string())
