"""Fuzz a parser: whatever the bytes, it gives a result or an `InputError`, soon and in 2 GB.

    pip install atheris
    python -m validation.fuzz flir -max_total_time=600

The parsers are flir, text, table, workbook, case and study. Other arguments go to libFuzzer; the
name of a file that it saved repeats that finding. Its files are kept in build/validation/fuzz.
"""

import random
import re
import sys
import tempfile
import warnings
from pathlib import Path

import atheris

_VALUE = re.compile(rb'"[^"\n]*"|(?<![\w.])-?\d[\w.-]*')


def mutate(words, data, most, seed):
    """Half the time, swap whole values in a text: most changes of bytes only break its syntax."""
    rng = random.Random(seed)
    if b"\0" in data or not _VALUE.search(data) or rng.random() < 0.5:
        return atheris.Mutate(data, most)
    share = 2 / len(_VALUE.findall(data))
    return _VALUE.sub(
        lambda value: rng.choice(words).encode() if rng.random() < share else value[0], data
    )[:most]


def main():
    name, *options = sys.argv[1:] or ["none"]
    with atheris.instrument_imports(include=["tissuecast"]):
        from validation import fuzz_targets
    if name not in fuzz_targets.PARSERS:
        sys.exit(__doc__)
    parser = fuzz_targets.PARSERS[name]
    home = Path("build/validation/fuzz", name).absolute()
    corpus = home / "corpus"
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(parser.seeds()):
        (corpus / f"seed-{number}").write_bytes(seed)
    words = ("".join(f"\\x{byte:02x}" for byte in word.encode()) for word in parser.words)
    (home / "words").write_text("".join(f'"{word}"\n' for word in words))
    usual = ["-timeout=20", "-rss_limit_mb=2000", f"-artifact_prefix={home}/"]
    usual += [f"-dict={home / 'words'}", "-print_final_stats=1"]
    usual += [str(corpus)] if all(option.startswith("-") for option in options) else []
    warnings.simplefilter("error", RuntimeWarning)
    with tempfile.TemporaryDirectory() as folder:
        atheris.Setup(
            [name, *usual, *options],
            lambda data: parser.read(data, Path(folder)),
            custom_mutator=lambda *given: mutate(parser.words, *given),
        )
        atheris.Fuzz()


if __name__ == "__main__":
    main()
