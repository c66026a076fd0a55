"""The costly model: solid skin over a fluid-filled balloon, in three dimensions."""

from functools import cached_property
from typing import Any

import numpy as np

from tissuecast.skin.model.equilibrium import Equilibrium
from tissuecast.skin.model.expanders import Expander
from tissuecast.skin.model.mesh import Resolution
from tissuecast.skin.model.solid import area_stretch
from tissuecast.skin.model.structure import Structure
from tissuecast.skin.model.tape import Tape
from tissuecast.skin.model.tissue import Skin
from tissuecast.skin.model.whole import Whole


class FiniteElement:
    """The model as `growth.Mechanics`. Its material points are the skin's Gauss points."""

    def __init__(self, expander: Expander, tissue: Skin, resolution: Resolution) -> None:
        self._structure = Structure(expander, tissue, resolution)
        self._equilibrium = Equilibrium(self._structure)
        self._mesh = self._structure.mesh
        self._empty_ml = expander.empty_ml
        across, along, _ = self._mesh.skin.shape
        # Each Gauss point's share of the original area, by column of elements, from below.
        volumes = self._structure.solid.volumes[:, :8].reshape(across - 1, along - 1, -1)
        self._areas_mm2 = volumes / tissue.thickness_mm
        self.points = volumes.size

    def balance(self, volume_ml: float, growth: np.ndarray) -> np.ndarray:
        volume = 1000 * volume_ml / self._mesh.copies if volume_ml > self._empty_ml else 0.0
        self._equilibrium.settle(volume, growth.reshape(-1, 8))
        return area_stretch(self._structure.solid, self._equilibrium.x).ravel()

    def measure(self, stretch: np.ndarray, growth: np.ndarray) -> dict[str, float]:
        """What can be read off the present state."""
        mesh, x = self._mesh, self._equilibrium.x
        weights = self._areas_mm2[mesh.over_base]
        measures = {}
        for name, values in (("stretch", stretch), ("growth", growth)):
            average = np.average(
                values.reshape(self._areas_mm2.shape)[mesh.over_base], weights=weights
            )
            measures[f"{name}_max"] = max(self._outer_half(values).max(), average)
            measures[f"{name}_avg"] = average
        return (
            measures
            | self._dome()
            | {
                "new_skin_cm2": mesh.copies * np.dot(growth - 1, self._areas_mm2.ravel()) / 100,
                "pressure_mpa": max(self._equilibrium.pressure, 0.0),
                "cavity_ml": mesh.copies * self._structure.volume(x)[0] / 1000,
            }
        )

    def gauges(self, stretch: np.ndarray, growth: np.ndarray) -> dict[str, Any]:
        """What a clinic could measure of the present state, and the largest elastic stretch."""
        elastic, x = self._outer_half(stretch / growth), self._equilibrium.x
        middle = len(elastic) // 2
        top = elastic[:1, 0] if self._mesh.quarter else elastic[middle - 1 : middle + 1, 0]
        tapes = {f"{way}_mm": tape.lengthening_mm(x) for way, tape in self.tapes.items()}
        return tapes | self._dome() | {"elastic_stretch": top.mean(), "elastic_max": elastic.max()}

    @cached_property
    def tapes(self) -> dict[str, Tape]:
        return {direction: Tape(self._mesh, direction) for direction in ("across", "along")}

    def fields(self, stretch: np.ndarray, growth: np.ndarray) -> dict[str, tuple]:
        """The present shape of the whole model, with θ and θg by element and by outer face."""
        copies, weights = self._mesh.copies, self._areas_mm2.reshape(-1, 8)
        fields: dict[str, tuple] = {
            "position_mm": (("node", "xyz"), self._whole.positions(self._equilibrium.x))
        }
        for name, values in (("stretch", stretch), ("growth", growth)):
            by_element = np.average(values.reshape(-1, 8), axis=1, weights=weights)
            fields[name] = ("element",), np.tile(by_element, copies)
            fields[f"surface_{name}"] = ("face",), np.tile(self._outer_half(values).ravel(), copies)
        return fields

    def topology(self) -> dict[str, tuple]:
        """The part of the fields that does not change."""
        return self._whole.topology()

    @cached_property
    def _whole(self) -> Whole:
        return Whole(self._mesh)

    def _dome(self) -> dict[str, float]:
        mesh, x = self._mesh, self._equilibrium.x
        surface = mesh.skin[:, :, -1]
        chords = np.linalg.norm(np.diff(x[surface[:, 0]], axis=0), axis=1)
        return {
            "arc_mm": mesh.copies / 2 * chords[mesh.over_base[0]].sum(),
            "height_mm": (x[surface, 2] - mesh.nodes[surface, 2]).max(),
        }

    def _outer_half(self, values: np.ndarray) -> np.ndarray:
        """The mean over the outer half of the thickness, which a dome stretches most.

        Maxima are taken of this, as they converge. At single points they would not: the
        underside's stretch at the clamp rises without bound as the mesh is refined.
        """
        outer = slice(self._areas_mm2.shape[2] // 2, None)
        columns = values.reshape(self._areas_mm2.shape)[..., outer]
        return np.average(columns, axis=2, weights=self._areas_mm2[..., outer])
