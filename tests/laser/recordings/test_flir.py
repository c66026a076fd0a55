import struct

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tissuecast import InputError, laser
from validation.flir_files import counts_of, frame, jpeg

SCENE = np.linspace(20, 90, 48).reshape(6, 8)
COUNTS = counts_of(SCENE)
COUNT_K = 0.005


def written(path, *parts):
    path.write_bytes(b"".join(parts))
    return path


@pytest.mark.parametrize(
    ("name", "count", "lowest", "highest", "mean"),
    [
        ("IR_2412.jpg", 1, 22.736, 35.250, 28.259),
        ("SampleSEQ.seq", 2, 18.601, 38.271, 22.457),
        ("SampleCSQ.csq", 8, 16.693, 35.293, 22.562),
        ("frame_000000_le.fff", 1, 22.943, 29.497, 23.577),
    ],
)
def test_real_files_read_to_known_values(data_dir, name, count, lowest, highest, mean):
    video = laser.read_recording(data_dir / "thermal/formats" / name)
    first = video[0].values
    assert len(video) == count
    assert "notes" not in video.attrs
    assert [first.min(), first.max(), first.mean()] == pytest.approx(
        [lowest, highest, mean], abs=0.001
    )


def test_real_stamps_overrule_a_declared_rate(data_dir):
    with pytest.warns(laser.RecordingWarning, match="not 30"):
        video = laser.read_recording(data_dir / "thermal/formats/SampleSEQ.seq", frame_rate=30)
    assert video["time"].values == pytest.approx([0, 3.967])


def test_real_pixels_past_calibration_are_not_clipped(data_dir):
    video = laser.read_recording(data_dir / "thermal/heat-and-cool")
    assert video.shape == (25, 96, 128)
    assert float(video[12].max()) == pytest.approx(392.096, abs=0.001)
    assert 300 < video.attrs["calibrated_to_c"] < 320
    assert video.attrs["saturation_c"] > 393


def test_real_jpegs_agree_with_another_programs_export(data_dir):
    ours = laser.read_recording(data_dir / "thermal/side-view-jpg")
    theirs = laser.read_recording(data_dir / "thermal/side-view-txt", times="names")
    assert np.abs(ours.values - theirs.values).max() < 0.001


@pytest.mark.parametrize(
    ("codec", "order"), [("raw", "<"), ("raw", ">"), ("png", "<"), ("jpegls", "<")]
)
def test_each_kind_of_frame_gives_back_its_scene(tmp_path, codec, order):
    frames = [frame(COUNTS + k, k / 4, order=order, codec=codec) for k in range(3)]
    video = laser.read_recording(written(tmp_path / "a.seq", *frames), pixel_mm=0.5)
    assert video[0].values == pytest.approx(SCENE, abs=COUNT_K)
    assert video["time"].values.tolist() == [0, 0.25, 0.5]
    assert video["x"].values[:2].tolist() == [0, 0.5]
    assert video.attrs["calibrated_to_c"] == pytest.approx(120, abs=COUNT_K)
    picture = laser.read_recording(written(tmp_path / "a.JPG", jpeg(frames[0] + b"\0\0\0")))
    assert (picture.values == video[:1].values).all()
    assert "notes" not in picture.attrs


def test_a_lower_emissivity_undoes_a_duller_surface(tmp_path):
    grey = (0.8 * COUNTS + 0.2 * counts_of(np.array(20.0))).round().astype(np.uint16)
    path = written(tmp_path / "a.fff", frame(grey))
    assert laser.read_recording(path, emissivity=0.8)[0].values == pytest.approx(SCENE, abs=0.02)
    assert laser.read_recording(path).max() < 85


def test_a_count_of_zero_is_masked_and_a_full_one_is_saturated(tmp_path):
    counts = COUNTS.copy()
    counts[2, 3], counts[4, 4] = 0, 65535
    video = laser.read_recording(written(tmp_path / "a.fff", frame(counts)))
    assert np.argwhere(np.isnan(video[0].values)).tolist() == [[2, 3]]
    assert float(video[0, 4, 4]) == video.attrs["saturation_c"]


@pytest.mark.parametrize("cut", [1, 1000])
def test_a_cut_sequence_gives_its_whole_frames_and_a_warning(tmp_path, cut):
    data = b"".join(frame(COUNTS, k) for k in range(3))
    with pytest.warns(laser.RecordingWarning, match="truncated"):
        video = laser.read_recording(written(tmp_path / "a.seq", data[:-cut]))
    assert video.values.shape == (2, 6, 8)


def test_a_last_compressed_image_may_lack_its_padding(tmp_path):
    last = bytearray(frame(COUNTS, 1, codec="jpegls"))
    struct.pack_into("<I", last, 112, struct.unpack_from("<I", last, 112)[0] + 4)
    assert len(laser.read_recording(written(tmp_path / "a.csq", frame(COUNTS), last)).values) == 2


def test_a_folder_is_ordered_by_stamp_and_leaves_photographs_out(tmp_path):
    for name, seconds in (("FLIR9999", 0), ("FLIR0001", 1.5)):
        written(tmp_path / f"{name}.jpg", jpeg(frame(COUNTS + int(seconds * 100), seconds)))
    written(tmp_path / "FLIR0002.jpg", jpeg())
    with pytest.warns(laser.RecordingWarning, match="FLIR0002"):
        video = laser.read_recording(tmp_path)
    assert video["time"].values.tolist() == [0, 1.5]
    assert (video[1] > video[0]).all()


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.jpg", jpeg(), "ordinary JPEG, which holds no temperatures"),
        ("a.jpg", jpeg(frame(COUNTS))[:700], "truncated"),
        ("a.seq", frame(COUNTS)[:-10], "truncated"),
        ("a.seq", b"", "truncated"),
        ("a.seq", frame(COUNTS) + frame(COUNTS[:4], 1), "frame 2 is 8x4 pixels"),
        ("a.seq", frame(COUNTS) + frame(COUNTS), "time stamps do not rise"),
        ("a.fff", frame(COUNTS, window=0.8), "window of transmission 0.8"),
        ("a.fff", frame(COUNTS)[:64] + bytes(2000), "not radiometric"),
        ("a.ats", b"", "ResearchIR"),
        ("a.ravi", b"", "PIX Connect"),
        ("a.mp4", b"", "no temperatures"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_gets_its_cause(tmp_path, name, data, cause):
    with pytest.raises(InputError, match=cause):
        laser.read_recording(written(tmp_path / name, data))


def test_constants_that_overflow_give_no_infinite_pixel(tmp_path):
    data = bytearray(frame(COUNTS))
    struct.pack_into("<f", data, 128 + 88, 1e-9)
    assert np.isnan(laser.read_recording(written(tmp_path / "a.fff", data)).values).all()


@settings(max_examples=150)
@given(
    codec=st.sampled_from(["raw", "png", "jpegls"]),
    edits=st.lists(st.tuples(st.integers(0, 1140), st.integers(0, 255)), max_size=12),
)
@pytest.mark.filterwarnings("error", "ignore::tissuecast.laser.RecordingWarning")
def test_damage_gives_temperatures_or_a_message(tmp_path_factory, codec, edits):
    data = bytearray(frame(COUNTS, codec=codec) + frame(COUNTS, 1, codec=codec))
    for at, value in edits:
        data[at] = value
    path = written(tmp_path_factory.getbasetemp() / "damaged.seq", data)
    try:
        values = laser.read_recording(path, frame_rate=1).values
    except InputError:
        return
    assert not (np.isinf(values) | (values < -273.15)).any()
