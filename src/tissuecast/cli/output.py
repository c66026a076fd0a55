"""Where the result of an application's command goes: a folder with a report, and the terminal."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from tissuecast.cli.destination import Destination
from tissuecast.cli.printing import note, print_json, print_text, to_json

_REPORT = "report.html"


@dataclass(frozen=True)
class Output:
    """Claim it before the long work. Then `write`, print the tables unless `json`, and `finish`."""

    kind: str
    json: bool
    destination: Destination | None

    @classmethod
    def claim(
        cls,
        kind: str,
        files: Sequence[str],
        study: object,
        out: Path | None,
        json: bool,
        usual: str | None,
    ) -> "Output":
        """For the report, KIND.json and `files`, all of which follow from `study`.

        They go in `out`, or else in the `usual` folder if there is one and `json` is not asked for.
        """
        names, study = (_REPORT, f"{kind}.json", *files), (kind, study)
        if out:
            return cls(kind, json, Destination.claim(out, study=study, names=names))
        if json or not usual:
            return cls(kind, json, None)
        return cls(kind, json, Destination.first_free(Path(usual), study=study, names=names))

    def write(
        self, summary: object, page: Callable[[], str], files: Callable[[Path], None]
    ) -> None:
        """`page` and `files` are called only if there is a folder for them."""
        if self.destination:
            with self.destination.writing() as folder:
                (folder / _REPORT).write_text(page(), encoding="utf-8")
                (folder / f"{self.kind}.json").write_text(to_json(summary), encoding="utf-8")
                files(folder)

    def finish(self, summary: object, cautions: Sequence[str] = ()) -> None:
        """Print any JSON, the warnings, which keep out of its way, and where the report is."""
        if self.json:
            print_json(summary)
        elif cautions:
            print_text()
        for caution in cautions:
            (note if self.json else print_text)(f"Warning: {caution}")
        if self.destination:
            note(f"Report: {self.destination.folder / _REPORT}")
