"""`tissuecast examples`."""

from collections.abc import Iterator
from importlib.resources import files
from importlib.resources.abc import Traversable
from itertools import chain
from pathlib import Path

from tissuecast.cli.options import Json
from tissuecast.cli.printing import print_json, print_text
from tissuecast.cli.progress import announce_compiling
from tissuecast.core.atomic import write_whole
from tissuecast.core.errors import InputError


def examples(folder: Path, /, *, json: Json = False) -> None:
    """Write the example inputs into a folder. A file that you have changed is left as it is.

    Parameters
    ----------
    folder
        Where to write them. It is made if need be.
    """
    written, kept = [], []
    try:
        for name, contents in chain(_shipped(files("tissuecast") / "examples", Path()), _made()):
            target = folder / name
            if not target.exists():
                target.parent.mkdir(parents=True, exist_ok=True)
                write_whole(target, contents)
            elif target.read_bytes() != contents:
                kept.append(name.as_posix())
                continue
            written.append(name.as_posix())
    except OSError as error:
        raise InputError(
            f"{folder}: cannot be written ({error.strerror}). Choose another folder."
        ) from None
    if json:
        print_json({"folder": str(folder), "files": written, "kept": kept})
        return
    print_text(f"The examples are in {folder}:")
    for each in written:
        print_text(f"  {each}")
    for each in kept:
        print_text(f"  {each} differs from the example, and was left as it is")


def _shipped(source: Traversable, within: Path) -> Iterator[tuple[Path, bytes]]:
    for item in sorted(source.iterdir(), key=lambda item: item.name):
        if item.is_file():
            yield within / item.name, item.read_bytes()
        elif item.name != "__pycache__":  # pip compiles the examples that are Python.
            yield from _shipped(item, within / item.name)


def _made() -> Iterator[tuple[Path, bytes]]:
    """The laser's recordings, which the solver makes in a moment."""
    from tissuecast.laser.examples import EXAMPLES, example

    with announce_compiling():
        videos = {name: example(name)[0] for name in EXAMPLES}
    for name, video in videos.items():
        yield Path("laser", f"synthetic-{name}.nc"), bytes(video.to_netcdf(engine="h5netcdf"))
