"""The whole skin and balloon, from the mirror images of the part that is meshed."""

import numpy as np

from tissuecast.skin.model.mesh import Mesh, hexahedra, quadrilaterals


class Whole:
    """One conforming mesh of all the mirror images, which share the nodes on the mirrors."""

    def __init__(self, mesh: Mesh) -> None:
        self._mesh = mesh
        self._signs = np.array([[1, 1, 1], [1, -1, 1], [-1, -1, 1], [-1, 1, 1]])[: mesh.copies]
        images = (self._signs[:, None] * mesh.nodes).reshape(-1, 3)
        _, self._kept, merged = np.unique(
            images.round(6) + 0.0, axis=0, return_index=True, return_inverse=True
        )
        self._numbers = merged.reshape(mesh.copies, -1)

    def positions(self, x: np.ndarray) -> np.ndarray:
        return (self._signs[:, None] * x).reshape(-1, 3)[self._kept]

    def topology(self) -> dict[str, tuple]:
        """Named arrays, with their dimensions, that do not change as the model deforms."""
        mesh = self._mesh
        surface = quadrilaterals(mesh.skin[:, :, -1]).reshape(-1, 4)
        return {
            "xyz": (("xyz",), np.array(["x", "y", "z"])),
            "rest_mm": (("node", "xyz"), self.positions(mesh.nodes)),
            "hexahedra": (
                ("element", "hexahedron_node"),
                self._cells(hexahedra(mesh.skin), [3, 2, 1, 0, 7, 6, 5, 4]),
            ),
            "surface": (("face", "face_node"), self._cells(surface, [3, 2, 1, 0])),
            "balloon": (("triangle", "triangle_node"), self._cells(mesh.triangles, [2, 1, 0])),
        }

    def _cells(self, cells: np.ndarray, turned_over: list[int]) -> np.ndarray:
        """Every second image is a reflection, whose nodes go round the other way."""
        return np.vstack(
            [
                numbers[cells[:, turned_over] if image % 2 else cells]
                for image, numbers in enumerate(self._numbers)
            ]
        )
