import numpy as np
import pandas as pd
import pytest

from tissuecast import InputError, laser

FRAME = np.random.default_rng(0).normal(25, 2, (5, 8)).round(3)
TABLE = pd.DataFrame(FRAME)


def plain(frame=FRAME, **options):
    return pd.DataFrame(frame).to_csv(**{"header": False, "index": False, **options})


def read(tmp_path, text, **options):
    (tmp_path / "frame.csv").write_bytes(text.encode() if isinstance(text, str) else text)
    return laser.read_recording(tmp_path / "frame.csv", **options)[0].values


FORMS = {
    "spaces": plain(sep=" ").replace(" ", "   "),
    "commas and spaces": plain().replace(",", ", "),
    "decimal commas and spaces": plain(sep=" ", decimal=","),
    "double spaced": plain().replace("\n", "\r\r\n"),
    "closing separators": plain(sep=";").replace("\n", ";\n"),
    "a sheet's every column": plain().replace("\n", "," * 16376 + "\n"),
    "index and header": TABLE.to_csv(),
    "header": TABLE.to_csv(index=False),
    "named columns": TABLE.add_prefix("x").to_csv(index_label="y"),
    "settings": "Filename = a.seq\nUnits = Temperature (C)\nFrameNumber = 3\n\n" + plain(),
    "settings in columns": "Size,8,5,,,,,\nEmissivity,0.95,,,,,,\n,,,,,,,\n" + plain(),
    "labelled": "File:,C:\\a.jpg\n\nFrame 1," + plain().replace("\n", "\n,")[:-1],
    "footer": plain() + "\nExported at noon\n",
    "degree signs": TABLE.map("{} °C".format).to_csv(header=False, index=False),
    "Fahrenheit in a title": "Temperatures in °F\n" + plain(FRAME * 1.8 + 32),
    "kelvin": "Units = Temperature (K)\n" + plain(FRAME + 273.15),
    "Fahrenheit": "Temperature unit;°F\n" + plain(FRAME * 1.8 + 32, sep=";"),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_frame_reads_alike_however_it_is_saved(tmp_path, form):
    assert read(tmp_path, FORMS[form]) == pytest.approx(FRAME, abs=1e-4)


def test_a_workbook_is_one_frame(tmp_path):
    TABLE.to_excel(tmp_path / "frame.xlsx")
    assert laser.read_recording(tmp_path / "frame.xlsx")[0].values == pytest.approx(FRAME)
    with pd.ExcelWriter(tmp_path / "frame.xlsx") as book:
        for name in "ab":
            TABLE.to_excel(book, sheet_name=name)
    with pytest.raises(InputError, match="several frames"):
        laser.read_recording(tmp_path / "frame.xlsx")


@pytest.mark.parametrize("error", ["#DIV/0!", "#N/A"])
def test_a_spreadsheets_error_in_the_corner_costs_one_pixel_and_not_a_row(tmp_path, error):
    values = read(tmp_path, plain().replace(str(FRAME[0, 0]), error, 1))
    assert np.isnan(values[0, 0])
    assert values.ravel()[1:] == pytest.approx(FRAME.ravel()[1:])


def test_missing_and_clipped_cells_keep_their_places(tmp_path):
    values = read(tmp_path, "20.5;;21.5;20.1\n22.5;>160,2;NaN;20.2\n-9999;20.5;21.0;20.3\n")
    assert np.argwhere(np.isnan(values)).tolist() == [[0, 1], [1, 2], [2, 0]]
    assert values[1, 1] == pytest.approx(160.2)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (plain()[:-20], "line 5.*truncated"),
        (plain()[:-52], "line 5.*truncated"),
        (plain().replace(str(FRAME[2, 3]), "2o.5"), 'line 3, cell 4: "2o.5"'),
        (plain().replace(".", ","), "both the pixels and their decimals"),
        (plain() + "\n" + plain(), "several frames"),
        (plain(FRAME + 273.15), "kelvin or counts"),
        ("Units = Counts\n" + plain(), "kelvin_per_count"),
        ("Units = Radiance (W/sr/cm2)\n" + plain(), "Export them in °C"),
        ("Notes on the experiment\n", "no frame"),
        (plain().encode("utf-16-le"), "UTF-8"),
    ],
    ids=range(10),
)
def test_a_doubtful_frame_gets_its_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text)


@pytest.fixture
def folder(tmp_path):
    for seconds in (10, 5, 0.5, 120):
        (tmp_path / f"run2_{seconds}s.txt").write_text(plain(FRAME + seconds))
    return tmp_path


def test_files_go_by_the_number_in_their_names(folder):
    (folder / "notes.txt").write_text("Agar, 3 W")
    with pytest.warns(laser.RecordingWarning, match="notes.txt"):
        video = laser.read_recording(folder, times="names")
    assert video["time"].values.tolist() == [0.5, 5, 10, 120]
    assert video[:, 0, 0].values - FRAME[0, 0] == pytest.approx([0.5, 5, 10, 120], abs=1e-4)


def test_frames_without_times_ask_for_them(folder):
    assert laser.read_recording(folder, frame_rate=4)["time"].values[-1] == 0.75
    for options, cause in (
        ({}, "no time stamps"),
        ({"times": [0, 1]}, "4 frames but 2 times"),
        ({"times": [0, 2, 1, 3]}, "frame 3"),
        ({"frame_rate": 1, "emissivity": 0.9}, "only in FLIR"),
        ({"frame_rate": 1, "pixel_mm": 0}, "pixel_mm is 0"),
    ):
        with pytest.raises(InputError, match=cause):
            laser.read_recording(folder, **options)


def test_a_lost_file_does_not_bring_the_later_frames_forward(tmp_path):
    for number in (8, 9, 10, 12, 13, 14):
        (tmp_path / f"run2_{number}.txt").write_text(plain())
    with pytest.warns(laser.RecordingWarning, match="1 of the files"):
        video = laser.read_recording(tmp_path, frame_rate=2)
    assert video["time"].values.tolist() == [0, 0.5, 1, 2, 2.5, 3]


def test_a_frame_of_another_size_is_named(folder):
    (folder / "run2_7s.txt").write_text(plain(FRAME[:4]))
    with pytest.raises(InputError, match=r"run2_7s.txt.*8x4.*8x5"):
        laser.read_recording(folder, times="names")


@pytest.mark.parametrize(("name", "count"), [("heating-5w", 15), ("no-spot", 5)])
def test_real_frames_read_as_numpy_reads_them(data_dir, name, count):
    video = laser.read_recording(data_dir / "thermal" / name, times="names")
    assert len(video) == count
    for each in video:
        expected = np.loadtxt(data_dir / "thermal" / name / f"{float(each['time']):g}.txt")
        assert np.abs(each.values - expected).max() < 1e-4


def test_a_frame_of_endless_lines_is_refused(tmp_path):
    with pytest.raises(InputError, match="over 20,000 lines"):
        read(tmp_path, "20,21\n" * 20_001)
