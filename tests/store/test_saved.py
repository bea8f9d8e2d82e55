import contextlib
import errno
import os
import pathlib
import signal

import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr

from groundswell import InputError
from groundswell.store.netcdf import Arrays, dataset_to_frame, frame_to_arrays, read_fit, write_fit

AWKWARD = pd.DataFrame(
    {
        "a/b": ["Ünï 😀", None, "", "nul\0"],
        "record": [1, 2, 3, 2**60 + 1],
        "": [0.1, np.nan, np.inf, -1],
        "when": pd.to_datetime(["2020-01-01", None, "1900-05-06", "2024-02-29"]),
        "zoned": pd.date_range("2020-01-01", periods=4, tz="Europe/Berlin"),
        "flag": [True, False, True, True],
        "maybe": pd.array([1, None, 3, 4], dtype="Int64"),
        "mixed": [1, "a", 2.5, np.nan],
        "group": pd.Categorical(["b", "a", None, "b"], categories=["b", "a"], ordered=True),
        7: np.float32([1, 2, 3, 4]),
    }
)
FRAMES = {
    "awkward": AWKWARD,
    "no_rows": AWKWARD.iloc[:0],
    "nothing": pd.DataFrame(),
    "numbered": AWKWARD.set_axis(pd.Index([2, 3, 5, 9], name="row")),
    "two_levels": AWKWARD.set_index(["record", "flag"]),
}


@pytest.fixture
def posterior():
    draws = np.random.default_rng(0).normal(size=(1, 4000, 2))
    return xr.Dataset(
        {"house": (("chain", "draw", "pollster"), draws)},
        coords={"chain": [0], "draw": np.arange(4000), "pollster": ["Ü/1", "=b"]},
    )


def arrays_of(dataset):
    coords = {name: each.values for name, each in dataset.coords.items()}
    return Arrays({name: (each.dims, each.values) for name, each in dataset.items()}, coords)


@pytest.fixture
def saved(tmp_path, posterior):
    write_fit(
        tmp_path / "fit.nc", "polls", {"posterior": arrays_of(posterior)}, {"seed": np.int64(3)}
    )
    return tmp_path / "fit.nc"


@pytest.mark.parametrize("name", FRAMES)
def test_frames_round_trip(tmp_path, name):
    write_fit(tmp_path / "fit.nc", "cohorts", {"data": frame_to_arrays(FRAMES[name])}, {})
    restored = dataset_to_frame(read_fit(tmp_path / "fit.nc")[1]["data"])
    pd.testing.assert_frame_equal(restored, FRAMES[name], check_exact=True)


def test_a_fit_is_loaded_whole(saved, posterior):
    kind, groups, specification = read_fit(saved)
    saved.unlink()
    assert (kind, specification) == ("polls", {"seed": 3, "format_version": 2})
    xr.testing.assert_identical(groups["posterior"], posterior)


def test_plain_arrays_are_saved_as_xarray_would_hold_them(tmp_path):
    arrays = Arrays(
        {
            "flag": ("date", [True, False]),
            "seen": ("date", np.array(["2024-01-01T12:00", "NaT"], "M8[ns]")),
            "width": ((), 2.5, {"unit": "years"}),
            "none": (("date", "nothing"), np.empty((2, 0))),
        },
        {"date": pd.to_datetime(["1900-01-01", "2024-02-29"]), "label": ("date", ["é", ""])},
        {"note": "ü"},
    )
    write_fit(tmp_path / "fit.nc", "polls", {"a/b": arrays, "a/c": arrays}, {})
    groups = read_fit(tmp_path / "fit.nc")[1]
    for name in ("a/b", "a/c"):
        xr.testing.assert_identical(groups[name], arrays.to_dataset())


def test_arviz_opens_it(saved, posterior):
    arviz = pytest.importorskip("arviz")
    np.testing.assert_array_equal(arviz.from_netcdf(saved).posterior["house"], posterior["house"])


def test_cut_and_damaged_files(saved):
    content = saved.read_bytes()
    middle = len(content) // 2
    for broken in (
        content[:middle],
        content[:-1],
        content.replace(b"seed", b"reed"),
        content[:middle] + b"??" + content[middle + 2 :],
    ):
        saved.write_bytes(broken)
        with pytest.raises(InputError, match="cut short or damaged"):
            read_fit(saved)


def test_foreign_files(tmp_path, posterior):
    posterior.to_netcdf(tmp_path / "other.nc", engine="h5netcdf")
    (tmp_path / "text.nc").write_text("year,age\n")
    for name in ("other.nc", "text.nc"):
        with pytest.raises(InputError, match="not a saved groundswell fit"):
            read_fit(tmp_path / name)


def test_newer_file(saved):
    with h5py.File(saved, "r+") as file:
        file.attrs["format_version"] = 3
    with pytest.raises(InputError, match="upgrade groundswell"):
        read_fit(saved)


def test_full_disk_keeps_the_earlier_fit(saved, posterior, monkeypatch):
    def fill(path, content):
        path.write_text("partial")
        raise OSError(errno.ENOSPC, "No space left on device")

    before = saved.read_bytes()
    monkeypatch.setattr(pathlib.Path, "write_bytes", fill)
    with pytest.raises(OSError, match=r"No space.*fit\.nc"):
        write_fit(saved, "polls", {"posterior": arrays_of(posterior)}, {})
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


def test_an_interrupt_inside_hdf5_is_not_swallowed(tmp_path, monkeypatch):
    def swallow(*_):
        with contextlib.suppress(KeyboardInterrupt):
            os.kill(os.getpid(), signal.SIGINT)

    monkeypatch.setattr("groundswell.store.netcdf._write_variable", swallow)
    with pytest.raises(KeyboardInterrupt):
        write_fit(tmp_path / "fit.nc", "cohorts", {"data": Arrays({"x": ("n", [1])})}, {})
    assert not list(tmp_path.iterdir())
