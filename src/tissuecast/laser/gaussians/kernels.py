"""The least-squares fits of a spot and of a profile, compiled. Lengths are in pixels.

They share a file because they share `_decay` and `_solve`. A whole number is passed as `np.int64`,
since a literal would have its kernel compiled a second time.

A spot is the vector (ln A, x, y, pxx, pyy, pxy, ambient) of
T = ambient + A·exp(-(pxx·dx² + pyy·dy² + 2·pxy·dx·dy) / 2). Its derivatives are the Gaussian
times the terms 1, dx, dy, dx², dy², dx·dy, so the normal equations need only sums of powers.
"""

import math

import numpy as np
from numpy.typing import NDArray

from tissuecast.core.kernel import kernel

Array = NDArray[np.float64]
Frame = NDArray[np.float32]
Whole = int | np.int64

NARROWEST = 0.3
"""The least standard deviation of a Gaussian: a narrower one is a single pixel."""
_X_POWERS = (0, 1, 0, 2, 0, 1)
_Y_POWERS = (0, 0, 1, 0, 2, 1)
_MOST_STEPS = 60


@kernel
def _decay(q: float) -> float:
    """exp(-q) to 1e-10, in a form that vectorises."""
    z = -min(q, 40.0) / 64
    e = 1 + z * (1 + z * (1 / 2 + z * (1 / 6 + z * (1 / 24 + z * (1 / 120 + z / 720)))))
    for _ in range(6):
        e *= e
    return e


@kernel
def _solve(normal: Array, size: Whole, damping: float, work: Array, step: Array) -> bool:
    """Marquardt's step by Cholesky. The right side is row `size`, under the lower triangle."""
    for i in range(size + 1):
        for j in range(min(i + 1, size)):
            total = normal[i, j] * (1 + damping) + 1e-30 if i == j else normal[i, j]
            for k in range(j):
                total -= work[i, k] * work[j, k]
            if i == j and not total > 0:
                return False
            work[i, j] = 1 / math.sqrt(total) if i == j else total * work[j, j]
    for i in range(size - 1, -1, -1):
        total = work[size, i]
        for k in range(i + 1, size):
            total -= work[k, i] * step[k]
        step[i] = total * work[i, i]
    return True


@kernel
def log_fit(
    frame: Frame,
    x: float,
    y: float,
    ambient: float,
    floor: float,
    cap: float,
    passes: Whole,
    alpha: Array,
) -> bool:
    """Regress ln(T - ambient) on the first len(alpha) terms about (x, y), where it is over `floor`.

    The first pass weights a pixel by its rise squared, up to `cap`, and later ones by the fit's.
    """
    size = len(alpha)
    normal, work, terms = np.empty((7, 7)), np.empty((7, 7)), np.empty(7)
    for done in range(passes):
        normal.fill(0.0)
        count = 0
        for i in range(frame.shape[0]):
            for j in range(frame.shape[1]):
                rise, dx, dy = frame[i, j] - ambient, j - x, i - y
                if rise > floor:
                    count += 1
                    terms[0], terms[1], terms[2] = 1.0, dx, dy
                    terms[3], terms[4], terms[5] = dx * dx, dy * dy, dx * dy
                    terms[size], fitted = math.log(rise), 0.0
                    for m in range(size if done else 0):
                        fitted += alpha[m] * terms[m]
                    weight = math.exp(2 * fitted) if done else min(rise, cap) ** 2
                    for m in range(size + 1):
                        for n in range(m + 1):
                            normal[m, n] += weight * terms[m] * terms[n]
        if count < size or not _solve(normal, size, 1e-13, work, alpha):
            return False
    return True


@kernel
def _spot_sums(frame: Frame, spot: Array, gate: float, normal: Array, powers: Array) -> float:
    """Fill the normal equations, and return the cost. A pixel off by over `gate` has no pull.

    normal[6, 6] is then the count of pixels used, and normal[7, 7] their sum of squares.
    """
    powers.fill(0.0)
    height, x, y, ambient = math.exp(spot[0]), spot[1], spot[2], spot[6]
    used = gated = total = squares = 0.0
    for i in range(frame.shape[0]):
        row, dy = frame[i], i - y
        q0, q1, q2 = spot[4] * dy * dy / 2, spot[5] * dy, spot[3] / 2
        a0 = a1 = a2 = a3 = a4 = b0 = b1 = b2 = c0 = c1 = c2 = 0.0
        for j in range(len(row)):
            dx = j - x
            g = height * _decay(q0 + dx * (q1 + dx * q2))
            r = row[j] - ambient - g
            gated += 1.0 if abs(r) >= gate else 0.0
            weight = 1.0 if abs(r) < gate else 0.0  # A missing pixel fails both tests.
            r = r if abs(r) < gate else 0.0
            g *= weight
            gx = g * dx
            gxx = gx * dx
            a0, a1, a2 = a0 + g * g, a1 + g * gx, a2 + gx * gx
            a3, a4 = a3 + gx * gxx, a4 + gxx * gxx
            b0, b1, b2 = b0 + g, b1 + gx, b2 + gxx
            c0, c1, c2 = c0 + r * g, c1 + r * gx, c2 + r * gxx
            used, total, squares = used + weight, total + r, squares + r * r
        sums, scale = (a0, a1, a2, a3, a4, b0, b1, b2, c0, c1, c2), 1.0
        for n in range(5):
            for m in range(11):
                powers[n, m] += sums[m] * scale
            scale *= dy
    for m in range(6):
        for n in range(m + 1):
            normal[m, n] = powers[_Y_POWERS[m] + _Y_POWERS[n], _X_POWERS[m] + _X_POWERS[n]]
        normal[6, m] = powers[_Y_POWERS[m], 5 + _X_POWERS[m]]
        normal[7, m] = powers[_Y_POWERS[m], 8 + _X_POWERS[m]]
    normal[6, 6], normal[7, 6], normal[7, 7] = used, total, squares
    return squares + gated * gate * gate


@kernel
def _moved(spot: Array, step: Array, trial: Array) -> bool:
    """`spot` with `step` added to the coefficients of its terms. False if that is no peak."""
    pxx, pyy, pxy = spot[3] - 2 * step[3], spot[4] - 2 * step[4], spot[5] - step[5]
    determinant = pxx * pyy - pxy * pxy
    dx = (pyy * step[1] - pxy * step[2]) / determinant
    dy = (pxx * step[2] - pxy * step[1]) / determinant
    trial[0] = spot[0] + step[0] + (dx * step[1] + dy * step[2]) / 2
    trial[1], trial[2], trial[6] = spot[1] + dx, spot[2] + dy, spot[6] + step[6]
    trial[3], trial[4], trial[5] = pxx, pyy, pxy
    return pxx > 0 and determinant > 0 and abs(step[0]) + trial[0] - spot[0] < 50


@kernel
def _refine(frame: Frame, spot: Array, gate: float, tolerance: float) -> None:
    """Levenberg-Marquardt. spot[7:10] gets the RMSE, the pixels used and the sum of rise²."""
    normal, tried, work = np.empty((8, 8)), np.empty((8, 8)), np.empty((8, 8))
    powers, step, trial = np.empty((5, 11)), np.zeros(7), np.empty(7)
    cost, damping = math.inf, 1e-4
    for _ in range(_MOST_STEPS):
        valid = _moved(spot, step, trial)
        new = _spot_sums(frame, trial, gate, tried, powers) if valid else math.inf
        if new < cost:
            normal, tried, cost, damping = tried, normal, new, damping / 5
            for m in range(7):
                spot[m] = trial[m]
            spot[7] = math.sqrt(normal[7, 7] / normal[6, 6])
            spot[8], spot[9] = normal[6, 6], normal[0, 0]
        else:
            damping = max(damping * 10, 1e-2)
        if cost == math.inf or not _solve(normal, np.int64(7), damping, work, step):
            return
        gain = 0.0
        for m in range(7):
            gain += step[m] * normal[7, m]
        if gain <= tolerance * normal[7, 7] + 1e-15 * normal[0, 0]:
            return


@kernel
def _window(frame: Frame, x: float, y: float, wide: float, high: float, clip: float) -> tuple:
    """A copy of the pixels near (x, y), NaN from `clip` up, and its first column and row."""
    rows, columns = frame.shape
    left, top = int(min(max(x - wide, 0), columns)), int(min(max(y - high, 0), rows))
    right, bottom = (
        int(max(min(x + wide + 2, columns), left)),
        int(max(min(y + high + 2, rows), top)),
    )
    window = np.empty((bottom - top, right - left), np.float32)
    for i in range(bottom - top):
        source, target = frame[top + i, left:right], window[i]
        for j in range(right - left):
            target[j] = source[j] if source[j] < clip else np.float32(np.nan)
    return window, left, top


@kernel
def fit_frame(
    frame: Frame, guess: tuple, ambient: float, noise: float, clip: float, spot: Array
) -> None:
    """From `locate`'s guess into `spot`, as `_refine` leaves it. If none fits, the RMSE is NaN."""
    x, y, wide, high, rise = guess
    if not rise > 0:
        return
    core, left, top = _window(frame, x, y, wide + 1, high + 1, clip)
    flat, step = np.zeros(7), np.zeros(7)
    flat[1], flat[2], flat[6] = x, y, ambient
    floor = max(3 * noise, rise / 20)
    if not (
        log_fit(core, x - left, y - top, ambient, floor, rise, np.int64(1), step[:6])
        and _moved(flat, step, spot)
        and abs(spot[1] - x) < wide
        and abs(spot[2] - y) < high
        and rise > 10 * noise
    ):
        spot[0], spot[1], spot[2], spot[6] = math.log(rise), x, y, ambient
        spot[3], spot[4], spot[5] = (1.5 / wide) ** 2, (1.5 / high) ** 2, 0.0
    # First roughly, on the spot alone; then closely, out to where it has met the ambient.
    for deviations, share, tolerance in ((3.0, 1.0, 1e-2), (5.0, 0.3, 1e-6)):
        determinant = spot[3] * spot[4] - spot[5] ** 2
        wide = deviations * max(math.sqrt(spot[4] / determinant), 3.0)
        high = deviations * max(math.sqrt(spot[3] / determinant), 3.0)
        window, left, top = _window(frame, spot[1], spot[2], wide, high, clip)
        spot[1], spot[2] = spot[1] - left, spot[2] - top
        _refine(window, spot, max(6 * noise, share * math.exp(spot[0])), tolerance)
        spot[1], spot[2] = spot[1] + left, spot[2] + top


@kernel
def _profile_cost(profile: Array, terms: Array, columns: Array) -> float:
    """The sum of squares of Σ a·exp(-(s - μ)²/2σ²), for `terms` of (a, μ, σ) end to end.

    `columns` gets the derivative by each term, and last the residual.
    """
    residual, cost = columns[len(terms)], 0.0
    for s in range(len(profile)):
        residual[s] = profile[s] if profile[s] == profile[s] else 0.0
    for m in range(0, len(terms), 3):
        height, centre, inverse = terms[m], terms[m + 1], 1 / terms[m + 2]
        by_height, by_centre, by_width = columns[m], columns[m + 1], columns[m + 2]
        for s in range(len(profile)):
            z = (s - centre) * inverse
            g = _decay(z * z / 2) if profile[s] == profile[s] else 0.0
            residual[s] -= height * g
            by_height[s], by_centre[s] = g, height * g * z * inverse
            by_width[s] = height * g * z * z * inverse
    for s in range(len(profile)):
        cost += residual[s] ** 2
    return cost


@kernel
def _refine_profile(profile: Array, terms: Array, columns: Array, bar: float) -> float:
    """Levenberg-Marquardt within bounds, given up once it is too slow to get the cost to `bar`."""
    size, length = len(terms), len(profile)
    normal, work = np.empty((size + 1, size + 1)), np.empty((size + 1, size + 1))
    step, trial = np.zeros(size), np.empty(size)
    lows, highs = (0.0, -length / 4, NARROWEST), (math.inf, length * 1.25, float(length))
    cost, damping = math.inf, 1e-2
    for _ in range(_MOST_STEPS):
        for m in range(size):
            trial[m] = min(max(terms[m] + step[m], lows[m % 3]), highs[m % 3])
        new = _profile_cost(profile, trial, columns)
        if new < cost:
            gain, cost, damping = cost - new, new, damping / 3
            for m in range(size):
                terms[m] = trial[m]
            if gain < 1e-4 * cost or gain * 20 < cost - bar:
                break
            for m in range(size + 1):
                for n in range(m + 1):
                    total = 0.0
                    for s in range(length):
                        total += columns[m, s] * columns[n, s]
                    normal[m, n] = total
            for m in range(size):
                # A term is held if it presses on a bound, or has next to no effect.
                pull, term = normal[size, m], terms[m]
                if (term <= lows[m % 3] and pull < 0) or (term >= highs[m % 3] and pull > 0):
                    normal[m, m] = 1e30
                normal[m, m] += 1e-6 * cost / length if m % 3 else 1e-9
        else:
            damping *= 4
        if damping > 1e4 or not (cost > 0 and _solve(normal, size, damping, work, step)):
            break
    return cost


@kernel
def fit_sums(profiles: Array, fitted: Array) -> None:
    """Fit each profile from the last fit, then try its weakest Gaussian at the worst gap."""
    size, length = fitted.shape[1], profiles.shape[1]
    columns, terms, trial = np.empty((size + 1, length)), np.zeros(size), np.empty(size)
    for k in range(len(profiles)):
        profile, cost = profiles[k], math.inf
        for attempt in range(size + 2):
            for m in range(size):
                trial[m] = terms[m]
            if attempt:
                weakest = 0
                for m in range(0, size, 3):
                    if terms[m] ** 2 * terms[m + 2] < terms[weakest] ** 2 * terms[weakest + 2]:
                        weakest = m
                _profile_cost(profile, terms, columns)
                gap, at, width = columns[size], 0, 0.0
                for s in range(length):
                    at = s if gap[s] > gap[at] else at
                for s in range(max(at - 8, 0), min(at + 9, length)):
                    width += 0.4 * (gap[s] > gap[at] / 2)
                trial[weakest], trial[weakest + 1], trial[weakest + 2] = gap[at], at, width
            new = _refine_profile(profile, trial, columns, cost)
            last, cost = cost, min(cost, new)
            if new < last:
                terms, trial = trial, terms
            if not new < 0.9 * last:
                break
        for m in range(size):
            fitted[k, m] = terms[m]
