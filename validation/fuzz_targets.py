"""What `validation.fuzz` does with each string of bytes, and the sound files that it starts from.

A reader takes the bytes and a scratch folder. It lets no exception out unless it has found a fault.
"""

import io
import tomllib
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import date
from importlib.resources import files
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import pandas as pd

from tissuecast import InputError
from tissuecast.core import cells
from tissuecast.core.files import Upload
from tissuecast.core.tables import read_table
from tissuecast.laser.model.exposure import Exposure
from tissuecast.laser.recordings.reading import RecordingWarning, read_recording
from tissuecast.laser.recordings.timing import read_times
from tissuecast.laser.recordings.video import blocks
from tissuecast.skin import case_file as skin_file
from tissuecast.skin.fills import read_protocol
from tissuecast.skin.model.expanders import Rectangle
from tissuecast.skin.model.protocol import Protocol
from tissuecast.skin.visits_file import read_visits
from tissuecast.stent import case_file as stent_file
from tissuecast.study.definition import read_study
from tissuecast.study.run_tables import read_runs
from validation import big_files, flir_files

EXAMPLES = files("tissuecast") / "examples"
EXPANDER = Rectangle(width_mm=30, length_mm=60)
PROTOCOL = replace(Protocol([0, 10, 20], [10, 15, 20]), start=date(2027, 4, 3))
NUMBERS = ["0", "-1", "1e308", "-1e308", "1e-320", "nan", "inf", "9" * 18, "1e39", "1e99", "1e-99"]


class Parser(NamedTuple):
    read: Callable
    seeds: Callable
    words: list


def _recording(data, path):
    path.write_bytes(data)
    with suppress(InputError), warnings.catch_warnings():
        warnings.simplefilter("ignore", RecordingWarning)
        for _, values in blocks(read_recording(path, frame_rate=1)):
            assert not (np.isinf(values) | (values < -273.15)).any()


def flir(data, folder):
    _recording(data, folder / "recording.seq")


def flir_seeds():
    counts = flir_files.counts_of(np.arange(20.0, 44).reshape(4, 6))
    for codec, order in (("raw", "<"), ("raw", ">"), ("png", "<"), ("jpegls", "<")):
        frames = [flir_files.frame(counts, k, order=order, codec=codec) for k in range(2)]
        yield from (b"".join(frames), flir_files.jpeg(frames[0]))


def text(data, folder):
    _recording(data, folder / "frame.csv")


def text_seeds():
    frame = pd.DataFrame(np.random.default_rng(0).normal(25, 2, (4, 6)).round(1))
    bare = {"header": False, "index": False}
    for form in ({}, bare, bare | {"sep": " "}, bare | {"sep": ";", "decimal": ","}):
        yield frame.to_csv(**form).encode()
    for time in (
        "Time = 012:03:04:05.5",
        "Time (ms): 1,5",
        "Time;1:00:02,5 PM",
        "Date time,2027-04-03T10:00:00",
    ):
        yield f"Units = Temperature (F)\n{time}\n\n{frame.to_csv(**bare, decimal=',')}".encode()
    yield "In °F\n70;1.200,5\n71,5;72\n".encode("cp1252")
    yield b"Frame 1,20,>21,22\n,NA,21 C,22\n,20,21,22\n"


def table(data, folder, name="table.csv"):
    upload = Upload(name, data)
    try:
        found = read_table(upload)
    except InputError:
        return
    with suppress(InputError):
        assert np.isfinite(read_times(upload)).all()
    with suppress(InputError):
        assert np.isfinite(read_runs([upload], list(found.columns)[:1])[0][1].to_numpy()).all()
    for name in found.columns:
        with suppress(InputError):
            assert not np.isinf(found.numbers(name, missing=True)).any()
        with suppress(InputError):
            assert len(found.dates(name)) == len(found)
    with suppress(InputError):
        assert np.isfinite(read_protocol(upload, EXPANDER).volumes_ml).all()
    with suppress(InputError):
        read_visits(upload, EXPANDER, PROTOCOL)
    with suppress(InputError):
        assert np.isfinite(Exposure.from_table(upload).starts_s).all()


def table_seeds():
    for name in ("clavicle.csv", "laser/pulses.csv", "laser/scan.csv"):
        yield (EXAMPLES / name).read_bytes()
    yield b"Title\n\nDate;Added (ml)\n13.04.2027;10,5\n20.04.2027;1.200\nTotal;3\n"
    yield b'date,volume_ml,added_ml\n3 Apr 2027,"1,200",\n"May 4, 2027",30 cc,5\n'
    yield b"day\theight_mm\tmarks_mm\ttape_mm\tdirection\twhen\n10\t12\t50\t57\talong\tbefore\n"
    yield b"date|elastic_stretch|error_mm\n2027-04-13|1.2|NA\n"
    yield b"# time power x y\nms mW mm mm\n0 60 1 2\n100 0 1 3\n"
    yield b"start,duration (us),power (kW),x,y\n0,5,1,0,0\n1,5,1,1,1\n"
    yield "Week;Volume (µl);a\nDay 0;1.200.000;5 N\n2;0,02 l;6 N\nMean;1;5%\nMax;2;\n".encode(
        "cp1252"
    )
    yield b"Time,date (dd/mm/yy)\n0:00:01.5,46400\n3/4/2027 1:00:02 PM,Mon 03/04/27\nSigned: me,\n"


def workbook(data, folder):
    """The bytes are a sheet's XML. The archive round it is left to zipfile and calamine."""
    write, name = (big_files.ods, "a.ods") if b"table:" in data else (big_files.xlsx, "a.xlsx")
    # One repeated row makes a sound table of a million, which traced code reads for half a minute.
    with patch.object(cells, "MOST_CELLS", 20_000):
        table(write(io.BytesIO(), data.decode(errors="replace")).getvalue(), folder, name)


def workbook_seeds():
    names = (
        '<c r="A1" t="str"><v>day</v></c><c r="B1" t="str"><v>volume</v></c><c t="s"><v>0</v></c>'
    )
    yield f'<row>{names}</row><row><c r="A2"><v>0</v></c><c r="B2"><v>9</v></c></row>'.encode()
    cell = '<table:table-cell table:number-columns-repeated="1" office:{}value="{}"/>'
    row = '<table:table-row table:number-rows-repeated="2">{}</table:table-row>'
    yield (row.format(cell.format("string-", "time")) + row.format(cell.format("", 1))).encode()


def _lay_out(data, folder, beside):
    """The bytes as a file among the examples `beside`; None if they name a path outside."""
    with suppress(ValueError, RecursionError):
        written = repr(tomllib.loads(data.decode("utf-8-sig", errors="replace")))
        if "/" in written or ".." in written:
            return None
    for name, content in beside.items():
        if not (folder / name).exists():
            (folder / name).write_bytes(content)
    (folder / "file.toml").write_bytes(data)
    return folder / "file.toml"


def case(data, folder):
    beside = {"fills.csv": b"day,volume_ml,height_mm\n0,10,\n10,20,12\n"}
    if path := _lay_out(data, folder, beside):
        with suppress(InputError):
            stent_file.read_case(path)
        with suppress(InputError):
            skin_file.case_text(skin_file.read_case(path))


def case_seeds():
    for name in ("patient-with-visits.toml", "stent-reference.toml"):
        yield _without_comments(name)
    yield (
        b'[skin]\nthickness_mm = [1, 2]\n[[expander]]\nname = "a"\ndiameter_mm = 50\n'
        b'fills = "fills.csv"\nvisits = "fills.csv"\nstart_date = 2027-04-03\n'
        b'[[defect]]\narea_cm2 = 4\nwidth_mm = 9\nexpanders = ["a"]\n'
    )
    yield (
        b'[[expander]]\nshape = "crescent"\nwidth_mm = 40\nlength_mm = 80\narea_cm2 = 20\n'
        b"nominal_ml = 50\nprojection_mm = 30\nmargin_mm = 20\ndays = [0, 7]\n"
        b"volumes_ml = [5, 9]\nstart_date = 2027-04-03\n"
        b"visits = [{ date = 2027-04-05, height_mm = 5 }]\n"
    )


def study(data, folder):
    """No model is run: reading a study starts no program, and the folder holds no Python."""
    beside = {"job.inp": b"{{ skin_kpa }} {{ fat_kpa }} {{ skin_mm }}", "points.csv": b"a,b\n1,2\n"}
    if path := _lay_out(data, folder, beside):
        with suppress(InputError):
            for level in read_study(path).levels:
                assert np.isfinite(level.design.to_numpy()).all()


def study_seeds():
    yield _without_comments("calculix-study/study.toml")
    yield _without_comments("python-study/study.toml")
    level = b'[[level]]\nsolve = [["x", "{{ a }}", "{{ b }}"]]\noutputs = "y"\n'
    yield (
        b"times = [0, 1]\n[inputs]\na = { normal = { mean = 1, sd = 2, within = [0, 3] } }\n"
        b"b = { lognormal = { median = 1, sigma = 1 } }\n" + level + b"runs = 2\n"
        b'copy = "job.inp"\nsuccess_pattern = "a+"\nenvironment = { A = 1 }\nreplicates = 2\n'
    )
    yield (
        b"[inputs]\na = { triangular = [0, 1, 2] }\nb = { uniform = [0, 1] }\n"
        b'[accuracy]\ntarget = 0.1\nbudget = "2 h"\n' + level + b'cost = "1 s"\n'
    )
    yield b"[inputs]\na.uniform = [0, 1]\nb.uniform = [0, 2]\n" + level + b'points = "points.csv"'


def _without_comments(name):
    lines = (EXAMPLES / name).read_bytes().splitlines()
    return b"\n".join(line.partition(b"#")[0] for line in lines)


_TEXT = [*NUMBERS, ",", ";", "\t", '"', "\r", "# ", "\ufeff", "\u200b", "\u00a0", "²", "−", "NA"]
_TOML = [*NUMBERS, "true", '""', "[]", "{}", "2027-04-03", "0001-01-01", "9999-12-31", "[0, 1]"]
_TOML += ["1,5", "“a”", "True", "–1", '"""', "'''"]
PARSERS = {
    "flir": Parser(flir, flir_seeds, ["FFF\0", "FLIR\0"]),
    "text": Parser(text, text_seeds, [*_TEXT, "Frame", "Units = K", "°C", "#N/A"]),
    "table": Parser(table, table_seeds, [*_TEXT, "day", "date", "added", "Total", "Mar", "03/04/"]),
    "workbook": Parser(workbook, workbook_seeds, [*NUMBERS, '"CA900000"', '"80"', '"900000"']),
    "case": Parser(case, case_seeds, _TOML),
    "study": Parser(study, study_seeds, [*_TOML, "{{", "}}", "{%", "%}"]),
}
