"""Skin, balloon and contact together: their total energy and its derivatives."""

import numpy as np
from scipy.spatial.distance import cdist

from tissuecast.skin.model.balloon import (
    add_pressure_tangent,
    balloon_energy,
    cavity_volume,
    make_balloon,
    stiffen_balloon,
)
from tissuecast.skin.model.contact import (
    PAIR_NODES,
    contact_energy,
    make_contact,
    restart_search,
    stands_through,
)
from tissuecast.skin.model.envelope import Blocks, Factor, factorise
from tissuecast.skin.model.expanders import Expander
from tissuecast.skin.model.mesh import Resolution, build_mesh, hexahedra
from tissuecast.skin.model.pocket import make_pocket, pocket_energy
from tissuecast.skin.model.solid import make_solid, solid_energy, stiffen_solid
from tissuecast.skin.model.tissue import Skin

_PENALTY = 1000.0
"""Contact pressure per depth, in units of the skin's μ·h over the base's width squared.

At the default resolution the skin then sinks into the balloon by about a thousandth of the width.
"""

_NO_TANGENT = np.empty((0, 0, 0, 0, 0))


class Structure:
    """The finite-element model at frozen growth, in mm, N and MPa.

    Attributes:
        growth: θg at each (element, Gauss point).
        width_mm, base_mm2: The expander's width, and the area of the meshed part of its base.
        energy_scale: The energy that a strain of order one would store.
    """

    def __init__(self, expander: Expander, tissue: Skin, resolution: Resolution) -> None:
        self.mesh = mesh = build_mesh(expander, tissue, resolution)
        self.solid = make_solid(
            mesh.nodes, hexahedra(mesh.skin), tissue.shear_modulus_mpa, tissue.lame_mpa
        )
        self.growth = np.ones((len(self.solid.cells), 8))

        # Penalties scale with the skin, so that only its stiffness relative to the wall matters.
        sheet = tissue.shear_modulus_mpa * tissue.thickness_mm
        penalty = _PENALTY * sheet * (resolution.refinement / expander.across_mm) ** 2
        self.width_mm, self.base_mm2 = expander.across_mm, 100 * expander.base_cm2 / mesh.copies
        self.pocket = make_pocket(mesh, penalty * self.base_mm2 / mesh.balloon.size)
        self.balloon = make_balloon(mesh.nodes, mesh.triangles, expander.wall_n_per_mm)
        underside = self.solid.volumes[:: resolution.layers, :4]
        areas = underside * 2 * resolution.layers / tissue.thickness_mm
        self.contact = make_contact(mesh, areas, penalty)
        self.energy_scale = (sheet + expander.wall_n_per_mm) * self.base_mm2

        self._pairs = np.empty((areas.size, PAIR_NODES), int)
        self._tangents = [
            np.empty((len(cells), 3, cells.shape[1], 3, cells.shape[1]))
            for cells in (self.solid.cells, mesh.triangles, self._pairs, self.pocket.cells)
        ]
        # The skin is numbered by its shorter rows.
        across, along, _ = mesh.skin.shape
        self._rows = mesh.skin if across > along else mesh.skin.swapaxes(0, 1)

    def energy(self, x: np.ndarray) -> tuple[float, np.ndarray]:
        """The stored energy at positions `x`, and its gradient."""
        return self._evaluate(x, [_NO_TANGENT] * 4)[:2]

    def volume(self, x: np.ndarray) -> tuple[float, np.ndarray]:
        """The volume of the meshed part of the cavity, and its gradient."""
        gradient = np.empty_like(x)
        return cavity_volume(self.balloon.cells, x, gradient), gradient

    def find_contacts(self, x: np.ndarray) -> None:
        """Search all of the balloon for each point of skin, as is needed after a large move."""
        restart_search(self.contact, x)

    def pierced(self, x: np.ndarray) -> bool:
        """Whether the balloon has come through the skin.

        After too long a step the contact loses sight of it. And a soft wall under much pressure
        can raise one node above the smooth surface that the contact sees, if its mesh is coarse.
        """
        return stands_through(self.contact.faces[::4].copy(), self.mesh.balloon.ravel(), x)

    def tangent(self, x: np.ndarray, pressure: float) -> Blocks:
        """The second derivative of energy − pressure·volume. The next call overwrites it."""
        solid, balloon, contact, pocket = self._tangents
        touching = self._evaluate(x, self._tangents)[2]
        add_pressure_tangent(self.balloon.cells, x, pressure, balloon)
        return [
            (self.solid.cells, solid),
            (self.balloon.cells, balloon),
            (self._pairs[:touching], contact[:touching]),
            (self.pocket.cells, pocket),
        ]

    def stiffen(self, blocks: Blocks, amount: float) -> None:
        """Add to a tangent as if skin and balloon were under more tension."""
        stiffen_solid(self.solid, self.growth, amount, blocks[0][1])
        stiffen_balloon(self.balloon, amount, blocks[1][1])

    def factorise(self, x: np.ndarray, blocks: Blocks) -> Factor | None:
        """Number each node of the balloon after the skin that is now near it, and factorise."""
        places = np.empty(len(x))
        places[self._rows] = np.arange(self._rows.size).reshape(self._rows.shape)
        balloon = self.mesh.balloon.ravel()
        nearest = cdist(x[balloon], x[self._rows[:, :, 0].ravel()], "sqeuclidean").argmin(axis=1)
        row = nearest // self._rows.shape[1]
        places[balloon] = (row + 2) * self._rows[0].size - 0.5
        return factorise(blocks, self.mesh.fixed, np.argsort(places, kind="stable"))

    def _evaluate(self, x: np.ndarray, tangents: list[np.ndarray]) -> tuple[float, np.ndarray, int]:
        gradient = np.zeros_like(x)
        skin = solid_energy(self.solid, x, self.growth, gradient, tangents[0])
        if skin == np.inf:
            return skin, gradient, 0
        wall = balloon_energy(self.balloon, x, gradient, tangents[1])
        penalty, touching = contact_energy(self.contact, x, gradient, self._pairs, tangents[2])
        pocket = pocket_energy(self.pocket, x, gradient, tangents[3])
        return skin + wall + penalty + pocket, gradient, touching
