"""The finite-element fields as files that ParaView opens."""

from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.etree import ElementTree

import meshio
import numpy as np
import xarray as xr

from tissuecast.core.errors import InputError, require_type
from tissuecast.core.interrupts import ctrl_c_held


def write_fields(result: xr.Dataset, path: str | PathLike[str]) -> None:
    """Write the deformed skin and expander of `simulate(..., fields=True)`.

    A `.vtu` file holds the last day. A `.pvd` file plays every day, from `.vtu` files that are
    written into a folder of the same name beside it. An earlier export to `path` is replaced
    only when all has been written.
    """
    require_type("result", result, xr.Dataset, "what simulate returns")
    require_type("path", path, str | PathLike, "a file's name")
    path = Path(path)
    if "position_mm" not in result or "day" not in result.dims:
        raise InputError(
            "This result has no three-dimensional fields over day; "
            "simulate with the finite-element model and fields=True."
        )
    if path.suffix not in (".vtu", ".pvd"):
        raise InputError(f"{path}: expected a name ending in .vtu (the last day) or .pvd (all).")
    if not path.parent.is_dir():
        raise InputError(f"{path}: there is no folder {path.parent}. Make it first.")
    folder = path.with_suffix("")
    earlier = list(folder.glob("visit-[0-9][0-9][0-9].vtu")) if path.suffix == ".pvd" else []
    if earlier and not path.exists():
        raise InputError(f"{folder} holds the days of another export. Choose another name.")
    with TemporaryDirectory(prefix=".writing-", dir=path.parent) as scratch:
        days = _write(result, Path(scratch, path.name))
        with ctrl_c_held():
            if days:
                folder.mkdir(exist_ok=True)
            for file in earlier:
                file.unlink()
            for name in (*days, path.name):
                Path(scratch, name).replace(path.parent / name)


def _write(result: xr.Dataset, path: Path) -> list[str]:
    """Returns the names, from its folder, of the files that `path` refers to."""
    if path.suffix == ".vtu":
        _grid(result.isel(day=-1)).write(path)
        return []
    path.with_suffix("").mkdir()
    root, names = ElementTree.Element("VTKFile", type="Collection", version="0.1"), []
    collection = ElementTree.SubElement(root, "Collection")
    for visit, day in enumerate(result["day"].values):
        names.append(name := f"{path.stem}/visit-{visit + 1:03d}.vtu")
        _grid(result.isel(day=visit)).write(path.parent / name)
        ElementTree.SubElement(collection, "DataSet", timestep=str(day), file=name)
    ElementTree.ElementTree(root).write(path, encoding="utf-8", xml_declaration=True)
    return names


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
