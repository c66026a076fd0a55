"""The finite-element fields as files that ParaView opens."""

from os import PathLike
from pathlib import Path
from xml.etree import ElementTree

import meshio
import numpy as np
import xarray as xr

from tissuecast.core.errors import InputError


def write_fields(result: xr.Dataset, path: str | PathLike[str]) -> None:
    """Write the deformed skin and expander of `simulate(..., fields=True)`.

    A `.vtu` file holds the last day. A `.pvd` file plays every day, from `.vtu` files that are
    written into a folder of the same name beside it.
    """
    path = Path(path)
    if "position_mm" not in result:
        raise InputError(
            "This result has no three-dimensional fields; "
            "simulate with the finite-element model and fields=True."
        )
    if path.suffix == ".vtu":
        _grid(result.isel(day=-1)).write(path)
    elif path.suffix == ".pvd":
        path.with_suffix("").mkdir(exist_ok=True)
        root = ElementTree.Element("VTKFile", type="Collection", version="0.1")
        collection = ElementTree.SubElement(root, "Collection")
        for visit, day in enumerate(result["day"].values):
            name = f"{path.stem}/visit-{visit + 1:03d}.vtu"
            _grid(result.isel(day=visit)).write(path.parent / name)
            ElementTree.SubElement(collection, "DataSet", timestep=str(day), file=name)
        ElementTree.ElementTree(root).write(path, encoding="utf-8", xml_declaration=True)
    else:
        raise InputError(f"{path}: expected a name ending in .vtu (the last day) or .pvd (all).")


def _grid(state: xr.Dataset) -> meshio.Mesh:
    skin, balloon = state["hexahedra"].values, state["balloon"].values
    by_cell = {
        name: [state[name].values, np.full(len(balloon), np.nan)] for name in ("stretch", "growth")
    }
    return meshio.Mesh(
        state["position_mm"].values,
        [("hexahedron", skin), ("triangle", balloon)],
        point_data={"displacement_mm": state["position_mm"].values - state["rest_mm"].values},
        cell_data=by_cell | {"is_skin": [np.ones(len(skin), int), np.zeros(len(balloon), int)]},
    )
