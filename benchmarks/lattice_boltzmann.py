"""The peer of the stent's flow solver: D2Q9 lattice Boltzmann, the original model's method.

`LatticeBoltzmann()` is a flow model like `stent.NavierStokes()`. It starts from the last hour's
populations and skips a lumen whose voxels have not changed. What makes it quick:

- single precision, vectorised, in the blood only, with streaming and collision fused;
- one grid, not two, so that it stays in the processor's cache;
- the incompressible equilibrium, whose steady state allows a large lattice velocity;
- a regularised collision with a high bulk viscosity, and an outlet that absorbs sound, since
  pressure waves otherwise ring for thousands of steps.

Walls bounce back halfway between voxels. The shear is extrapolated from the third and fifth voxels,
so it is smoother than `NavierStokes`'s on a rough wall, and higher in its pockets.
"""

from dataclasses import dataclass

import numpy as np
from numba import float32, uintp
from scipy.ndimage import gaussian_filter1d

from tissuecast.core.errors import RunFailed
from tissuecast.core.kernel import kernel
from tissuecast.stent.model.inhibition import NitricOxide
from tissuecast.stent.model.lumen import DENSITY_KG_M3, GRID_MM, VISCOSITY_PA_S

ROWS, AXIS, LANES = 176, 80, 16
CX = np.array([0, 1, -1, 0, 0, 1, -1, 1, -1])
CY = np.array([0, 0, 0, 1, -1, 1, -1, -1, 1])
OPPOSITE = np.array([0, 2, 1, 4, 3, 6, 5, 8, 7])
WEIGHTS = np.array([16, 4, 4, 4, 4, 1, 1, 1, 1]) / 36
COLUMN = 9 * ROWS
"""Population q of voxel (i, j) is number i * COLUMN + q * ROWS + j."""

STRIDE = 50
"""The steps between two looks at the shear."""


def error(shear, reference):
    """In the worst column, relative to its shear, or the one that stops growth if more."""
    return (np.abs(shear - reference) / np.maximum(reference, NitricOxide.threshold_pa)).max()


@dataclass(frozen=True)
class LatticeBoltzmann:
    """Iterates until the shear has kept within `tolerance` for the last quarter of its steps.

    The defaults leave an error of up to about 1%, as `benchmarks.stent_flow` shows. `speed` is the
    peak lattice velocity in the throat: 0.5 is unstable, and where 0.4 is too, the solver starts
    afresh with less. A jet that never settles is left after `most_steps`.
    """

    speed: float = 0.4
    bulk_rate: float = 0.1
    tolerance: float = 0.0075
    most_steps: int = 20_000

    def start(self):
        return Lattice(self)


class Lattice:
    def __init__(self, settings):
        self.settings, self.spans, self.velocity, self.steps = settings, None, None, 0
        self._grid, self._inflow, self._speed = None, np.inf, settings.speed

    def __call__(self, lumen, velocity_m_s, hour):
        while self.place(lumen, velocity_m_s):
            self._shear = self._settle()
            if not np.isfinite(self._shear).all():
                self._grid, self.spans, self._speed = None, None, 0.8 * self._speed
                if self._speed < self.settings.speed / 10:
                    raise RunFailed("The lattice Boltzmann solver is unstable at any speed.")
        return self._shear

    def place(self, lumen, velocity_m_s):
        """Take new walls and a new inflow. Returns whether either has changed."""
        spans = np.rint(lumen.walls_mm / GRID_MM).astype(np.int64) + AXIS
        if velocity_m_s == self.velocity and np.array_equal(spans, self.spans):
            return False
        gaps = spans[1] - spans[0]
        # The time step shrinks as the throat narrows, in jumps, since each jump is a disturbance.
        allowed = self._speed * gaps.min() / gaps[0]
        if self._grid is None:
            self._grid = _aligned((gaps.size + 4) * COLUMN)
            self._inflow = allowed
            _fill(self._populations, spans, allowed)
        else:
            _uncover(self._populations, self.spans, spans)
            if not allowed / 1.2 < self._inflow < allowed * 1.1:
                self._rescale(allowed / self._inflow)
        self.spans, self.velocity = spans, velocity_m_s
        self._links = _links(spans, self._inflow)
        cell_reynolds = velocity_m_s * GRID_MM / 1e3 * DENSITY_KG_M3 / VISCOSITY_PA_S
        self._rate = 1 / (3 * self._inflow / cell_reynolds + 0.5)
        return True

    def advance(self, steps):
        """An even number of steps."""
        rates = float32(1 - self._rate), float32(1 - self.settings.bulk_rate)
        flux = 2 / 3 * self._inflow * (self.spans[1, 0] - self.spans[0, 0])
        _advance(self._populations, self._grid, self.spans, *self._links, *rates, flux, steps)
        self.steps += steps

    def shear(self):
        strain = 1.5 * self._rate * _wall_stress(self._populations, self.spans)
        per_second = self.velocity / self._inflow / (GRID_MM / 1e3)
        return gaussian_filter1d(VISCOSITY_PA_S * per_second * strain, 1.5, mode="nearest")

    def axial_velocity(self):
        """In m/s, on the voxels of a `stent.FlowField`."""
        rows = np.arange(ROWS)[:, None]
        along = (CX @ self._populations.reshape(-1, 9, ROWS)[1:-1]).T
        along = np.where((self.spans[0] <= rows) & (rows < self.spans[1]), along, 0)
        return along[AXIS - 75 : AXIS + 75] * self.velocity / self._inflow

    @property
    def _populations(self):
        return self._grid[2 * COLUMN :]

    def _rescale(self, factor):
        """Velocities go with the time step, and pressures with its square."""
        populations = self._populations.reshape(-1, 9, ROWS)
        pressure = WEIGHTS[:, None] * populations.sum(axis=1, keepdims=True)
        populations[:] = factor * (populations - pressure) + factor**2 * pressure
        self._inflow *= factor

    def _settle(self):
        history = []
        for count in range(1, self.settings.most_steps // STRIDE + 1):
            self.advance(STRIDE)
            history.append(self.shear())
            if not np.isfinite(history[-1]).all():
                break
            window = max(2, count // 4)
            if (
                count > window
                and error(history[-1 - window :], history[-1]) < self.settings.tolerance
            ):
                break
        return history[-1]


def _aligned(size):
    """Zeros that begin at a cache line."""
    room = np.zeros(size + LANES, np.float32)
    return room[-room.ctypes.data // 4 % LANES :][:size]


@kernel
def _parabola(spans, i, height, inflow):
    gap = spans[1, i] - spans[0, i]
    across = (height - spans[0, i]) / gap
    return 4 * across * (1 - across) * inflow * (spans[1, 0] - spans[0, 0]) / gap


@kernel
def _fill(f, spans, inflow):
    for i in range(spans.shape[1]):
        for j in range(spans[0, i], spans[1, i]):
            for q in range(9):
                u = _parabola(spans, i, j + 0.5, inflow)
                f[(i + 1) * COLUMN + q * ROWS + j] = 3 * WEIGHTS[q] * CX[q] * u


@kernel
def _uncover(f, before, spans):
    """Voxels that have become blood start at rest, at the pressure of the nearest old one."""
    for i in range(spans.shape[1]):
        for j in range(spans[0, i], spans[1, i]):
            nearest = min(max(j, before[0, i]), before[1, i] - 1)
            if nearest != j:
                density = 0.0
                for q in range(9):
                    density += f[(i + 1) * COLUMN + q * ROWS + nearest]
                for q in range(9):
                    f[(i + 1) * COLUMN + q * ROWS + j] = WEIGHTS[q] * density


@kernel
def _links(spans, inflow):
    """Each population that enters from a wall or the inlet, its source, and what it gains."""
    columns, count = spans.shape[1], 0
    most = 3 * np.abs(spans[:, 1:] - spans[:, :-1]).sum() + 12 * columns + 3 * ROWS
    targets, sources = np.empty(most, np.uint32), np.empty(most, np.uint32)
    gains = np.zeros(most, np.float32)
    for i in range(columns):
        for q in range(1, 9):
            origin = min(i - CX[q], columns - 1)
            j = spans[0, i]
            while j < spans[1, i]:
                if origin >= 0 and spans[0, origin] <= j - CY[q] < spans[1, origin]:
                    j = spans[1, origin] + CY[q]
                    continue
                targets[count] = (i + 1 - CX[q]) * COLUMN + q * ROWS + j - CY[q]
                sources[count] = (i + 1) * COLUMN + OPPOSITE[q] * ROWS + j
                if origin < 0:
                    gains[count] = 6 * WEIGHTS[q] * _parabola(spans, 0, j + 0.5 - CY[q] / 2, inflow)
                count += 1
                j += 1
    return targets[:count], sources[:count], gains[:count]


@kernel
def _moments(f, at):
    """Density, velocity and momentum flux of the populations that stream into a voxel."""
    e, w = f[uintp(at + ROWS - COLUMN)], f[uintp(at + 2 * ROWS + COLUMN)]
    n, s = f[uintp(at + 3 * ROWS - 1)], f[uintp(at + 4 * ROWS + 1)]
    ne, sw = f[uintp(at + 5 * ROWS - COLUMN - 1)], f[uintp(at + 6 * ROWS + COLUMN + 1)]
    se, nw = f[uintp(at + 7 * ROWS - COLUMN + 1)], f[uintp(at + 8 * ROWS + COLUMN - 1)]
    rising, falling, along, across = ne + sw, se + nw, e + w, n + s
    density = f[uintp(at)] + along + across + rising + falling
    u, v = e - w + (ne - sw) + (se - nw), n - s + (ne - sw) - (se - nw)
    trace = along + across + float32(2) * (rising + falling) - float32(2 / 3) * density
    return density, u, v, trace, along - across, rising - falling


@kernel
def _stream_and_collide(f, g, spans, kept, bulk_kept, backwards):
    for turn in range(spans.shape[1]):
        i = spans.shape[1] - 1 - turn if backwards else turn
        first, last = spans[0, i] & -LANES, (spans[1, i] + LANES - 1) & -LANES
        for at in range((i + 1) * COLUMN + first, (i + 1) * COLUMN + last):
            density, u, v, trace, normal, tangent = _moments(f, at)
            trace = u * u + v * v + bulk_kept * (trace - u * u - v * v)
            normal = float32(1 / 4) * (u * u - v * v + kept * (normal - u * u + v * v))
            tangent = float32(1 / 4) * (u * v + kept * (tangent - u * v))
            side = float32(1 / 9) * density + float32(1 / 12) * trace
            corner = float32(1 / 36) * density + float32(1 / 12) * trace
            rising, falling = float32(1 / 12) * (u + v), float32(1 / 12) * (u - v)
            g[uintp(at)] = float32(4 / 9) * density - float32(2 / 3) * trace
            g[uintp(at + ROWS)] = side + normal + float32(1 / 3) * u
            g[uintp(at + 2 * ROWS)] = side + normal - float32(1 / 3) * u
            g[uintp(at + 3 * ROWS)] = side - normal + float32(1 / 3) * v
            g[uintp(at + 4 * ROWS)] = side - normal - float32(1 / 3) * v
            g[uintp(at + 5 * ROWS)] = corner + tangent + rising
            g[uintp(at + 6 * ROWS)] = corner + tangent - rising
            g[uintp(at + 7 * ROWS)] = corner - tangent + falling
            g[uintp(at + 8 * ROWS)] = corner - tangent - falling


@kernel
def _borders(f, spans, targets, sources, gains, flux):
    """Copy the last column past the outlet, at the pressure of an outgoing wave; bounce back."""
    last, low, high = spans.shape[1] * COLUMN, spans[0, -1], spans[1, -1]
    outflow = 0.0
    for q in range(9):
        for j in range(low, high):
            outflow += CX[q] * f[uintp(last + q * ROWS + j)]
    wave = np.sqrt(3) * (outflow - flux) / (high - low)
    for at in range(last + low, last + high):
        excess = -wave
        for q in range(9):
            excess += f[uintp(at + q * ROWS)]
        for q in (2, 6, 8):
            f[uintp(at + COLUMN + q * ROWS)] = f[uintp(at + q * ROWS)] - WEIGHTS[q] * excess
    for k in range(targets.size):
        f[targets[k]] = f[sources[k]] + gains[k]


@kernel
def _advance(f, g, spans, targets, sources, gains, kept, bulk_kept, flux, steps):
    """`g` is `f` moved back by two columns, so a step overwrites only what it has done with."""
    for step in range(steps):
        _borders(f, spans, targets, sources, gains, flux)
        _stream_and_collide(f, g, spans, kept, bulk_kept, step % 2)
        f, g = g, f
    _borders(f, spans, targets, sources, gains, flux)


@kernel
def _wall_stress(f, spans):
    stress = np.zeros(spans.shape)
    for i in range(spans.shape[1]):
        low, high = spans[0, i], spans[1, i] - 1
        for depth, share in ((2, 2.25), (4, -1.25)):
            for side, j in enumerate((min(low + depth, high), max(high - depth, low))):
                _, u, v, _, normal, tangent = _moments(f, (i + 1) * COLUMN + j)
                stress[side, i] += share * np.hypot(normal - u * u + v * v, 2 * (tangent - u * v))
    return np.abs(stress)
