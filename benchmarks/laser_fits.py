"""The fits of a spot and of a scan beside SciPy's curve_fit.

    python -m benchmarks.laser_fits

curve_fit gets the analytic Jacobian, and starts from the frame's moments or from the last fit.
"""

import time
import warnings

import numpy as np
import xarray as xr
from scipy.optimize import curve_fit

from tissuecast import laser

NAMES = ("amplitude", "x", "y", "sigma_major", "sigma_minor", "angle", "ambient")


def timed(work, repeats=3):
    """The result, and the least processor time that it took."""
    seconds = []
    for _ in range(repeats):
        start = time.process_time()
        result = work()
        seconds.append(time.process_time() - start)
    return result, min(seconds)


def _parts(places, x, y, major, minor, angle):
    cos, sin, dx, dy = np.cos(angle), np.sin(angle), places[0] - x, places[1] - y
    u, v = (cos * dx + sin * dy) / major, (cos * dy - sin * dx) / minor
    return cos, sin, u, v, np.exp(-(u * u + v * v) / 2)


def spot(places, height, x, y, major, minor, angle, ambient):
    return ambient + height * _parts(places, x, y, major, minor, angle)[-1]


def spot_jacobian(places, height, x, y, major, minor, angle, ambient):
    cos, sin, u, v, bell = _parts(places, x, y, major, minor, angle)
    gu, gv = height / major * bell * u, height / minor * bell * v
    turn = gv * u * major - gu * v * minor
    rows = bell, cos * gu - sin * gv, sin * gu + cos * gv, gu * u, gv * v, turn, np.ones_like(u)
    return np.array(rows)


def spot_by_scipy(places, frame):
    ambient = np.median(frame)
    height = frame.max() - ambient
    x, y = places[:, frame > ambient + height / 2]
    variances, axes = np.linalg.eigh(np.cov(x, y))
    minor, major = np.sqrt(variances * 2 / np.log(2))
    start = height, x.mean(), y.mean(), major, minor, np.arctan(axes[1, 1] / axes[0, 1]), ambient
    return curve_fit(spot, places, frame, start, jac=spot_jacobian, col_deriv=True)[0]


def spots(count=400, shape=(54, 63)):
    rng = np.random.default_rng(0)
    truth = rng.uniform((20, 25, 22, 4, 2, -1, 20), (80, 37, 32, 6, 3.5, 1, 30), (count, 7))
    places = np.indices(shape)[::-1].reshape(2, -1).astype(float)
    frames = np.array([spot(places, *each) for each in truth])
    frames += rng.normal(0, 0.3, frames.shape)
    video = xr.DataArray(frames.reshape(count, *shape), dims=("time", "y", "x"))
    ours, our_s = timed(lambda: laser.fit_spots(video))
    theirs, their_s = timed(lambda: np.array([spot_by_scipy(places, each) for each in frames]))
    print(f"{count} spots of {shape[0]}x{shape[1]} pixels; RMS error of the amplitude and of x")
    for name, found, seconds in (
        ("fit_spots", np.column_stack([ours[each] for each in NAMES]), our_s),
        ("curve_fit", theirs, their_s),
    ):
        error = np.sqrt(np.mean((found - truth) ** 2, axis=0))
        print(
            f"  {name:12} {1e3 * seconds / count:6.3f} ms  {seconds / our_s:5.1f}x  "
            f"{error[0]:.4f} K  {error[1]:.5f} pixels"
        )


def gaussians(s, *terms):
    height, centre, sigma = np.reshape(terms, (-1, 3, 1)).swapaxes(0, 1)
    return (height * np.exp(-0.5 * ((s - centre) / sigma) ** 2)).sum(axis=0)


def gaussians_jacobian(s, *terms):
    height, centre, sigma = np.reshape(terms, (-1, 3, 1)).swapaxes(0, 1)
    z = (s - centre) / sigma
    bell = np.exp(-0.5 * z**2)
    by_centre = height * bell * z / sigma
    return np.stack([bell, by_centre, by_centre * z], axis=1).reshape(-1, len(s))


def profiles_by_scipy(profiles, count, warm):
    s, fitted, last = np.arange(profiles.shape[1], dtype=float), [], None
    for profile in profiles:
        if last is None or not warm:
            hot = s[profile > profile.max() / 10]
            centres = np.linspace(hot[0], hot[-1], 2 * count + 1)[1::2]
            width = max((hot[-1] - hot[0]) / count / 2, 1)
            last = np.ravel([(np.interp(each, s, profile), each, width) for each in centres])
        try:
            options = {"jac": gaussians_jacobian, "col_deriv": True, "ftol": 1e-4}
            last = curve_fit(gaussians, s, profile, last, **options)[0]
        except RuntimeError:
            pass
        fitted.append(gaussians(s, *last))
    return np.array(fitted)


def scans(count=4):
    line = laser.Exposure.line(3.0, [(0, 1)], start=(3.2, 4.6), end=(7.8, 4.6), period_s=0.2)
    video = laser.synthetic_recording(line, np.arange(101) / 100)
    profiles = laser.fit_scan(video, line)["measured"].values
    ours, our_s = timed(lambda: laser.fit_profiles(profiles, count)["fitted"].values)
    print(f"{len(profiles)} profiles of {profiles.shape[1]} pixels, {count} Gaussians; RMSE of fit")
    for name, (fitted, seconds) in {
        "fit_profiles": (ours, our_s),
        "curve_fit, from the last fit": timed(lambda: profiles_by_scipy(profiles, count, True)),
        "curve_fit, from a fresh guess": timed(lambda: profiles_by_scipy(profiles, count, False)),
    }.items():
        error = np.sqrt(np.mean((fitted - profiles) ** 2))
        each = 1e3 * seconds / len(profiles)
        print(f"  {name:30} {each:6.3f} ms  {seconds / our_s:5.1f}x  {error:.3f} K")


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # curve_fit's, about covariances that are not used.
    spots()
    scans()
