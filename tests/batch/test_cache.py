import shutil

import pytest

import groundswell as gs
from groundswell.batch import keys


@pytest.fixture
def refitted(file, quick, tmp_path):
    """Runs the batch again with any changes, and says which fits were made afresh."""

    def run(survey=file, items=("trust", "vote"), **changes):
        options = quick | {"method": "laplace"} | changes
        batch = gs.fit_batch(survey, items, out=tmp_path / "out", workers=1, **options)
        return [entry.name for entry in batch.entries if entry.status != "cached"]

    assert run() == ["trust", "vote"]
    return run


def test_only_what_is_new_is_fitted(refitted, file, tmp_path):
    assert refitted() == []
    assert refitted(shutil.copy(file, tmp_path / "moved.csv")) == []
    assert refitted(items=["vote"]) == []
    assert list(gs.open_batch(tmp_path / "out")) == ["vote"]
    assert refitted(items=["vote"], by="sex") == ["vote/sex=1", "vote/sex=2"]
    assert refitted(items={"trust": {}, "vote": {"seed": 1}}) == ["vote"]


def test_a_changed_file_level_or_version_refits(refitted, file, monkeypatch):
    file.write_text(file.read_text().replace("\n2000,", "\n2002,", 1))
    assert refitted() == ["trust", "vote"]
    assert refitted(level=0.5) == ["trust", "vote"]
    monkeypatch.setattr(keys, "__version__", "99")
    assert refitted(level=0.5) == ["trust", "vote"]


def test_a_frame_is_keyed_by_the_columns_used(refitted, survey):
    refitted(survey)
    assert refitted(survey.assign(scale=0)) == []
    assert refitted(survey.assign(vote=1 - survey.vote)) == ["vote"]
    relabelled = survey.assign(vote=1 - survey.vote)
    relabelled.attrs["value_labels"] = {"trust": {0: "never", 1: "always"}}
    assert refitted(relabelled) == ["trust"]


def test_a_fixed_width_files_dictionary_is_part_of_its_content(tmp_path):
    from groundswell.batch.source import Source

    for name in ("gss.dat", "GSS.dct"):
        (tmp_path / name).write_text("1")
    before = Source(tmp_path / "gss.dat", {}).digest
    (tmp_path / "GSS.dct").write_text("2")
    assert Source(tmp_path / "gss.dat", {}).digest != before


def test_lost_or_damaged_outputs_are_made_again(refitted, tmp_path):
    out = tmp_path / "out"
    for name in ("fit.nc", "surface.csv", ".groundswell.json"):
        path = out / "vote" / name
        content = bytearray(path.read_bytes())
        content[content.rindex(b"1")] ^= 2
        path.write_bytes(content)
        assert refitted() == ["vote"]
    (out / "trust/cells.csv").unlink()
    assert refitted() == ["trust"]
    table = (out / "batch.csv").read_bytes()
    for name in ("batch.csv", ".groundswell.json"):
        (out / name).write_text("[]")
        assert refitted() == []
        assert (out / "batch.csv").read_bytes() == table


def test_an_earlier_fit_never_passes_for_the_present_one(refitted, tmp_path):
    out = tmp_path / "out"
    refitted(items=["vote"], structure="full")
    earlier = gs.open_batch(out)
    assert (out / "vote/age_effects.csv").exists()
    (out / "vote/notes.txt").write_text("mine")
    refitted(items=["vote"])
    assert not (out / "vote/age_effects.csv").exists()
    assert (out / "vote/notes.txt").read_text() == "mine"
    with pytest.raises(gs.InputError, match="replaced by another run"):
        earlier["vote"]


def test_a_failure_is_tried_again(refitted, tmp_path):
    def fussy(fit, folder, entry):
        if fit.specification.item == "vote" and not (tmp_path / "mended").exists():
            raise ZeroDivisionError("oh")

    refitted(write=fussy)
    assert gs.open_batch(tmp_path / "out").failures == {"vote": "Unexpected ZeroDivisionError: oh"}
    (tmp_path / "mended").touch()
    assert refitted(write=fussy) == ["vote"]


def test_a_changed_file_is_set_aside_and_not_lost(refitted, tmp_path):
    (tmp_path / "out/vote/surface.csv").write_text("my edits")
    assert refitted() == ["vote"]
    assert [p.read_text() for p in tmp_path.glob("out/vote/surface.changed-*.csv")] == ["my edits"]


def test_writers_are_told_apart_by_their_code_and_values(refitted, tmp_path):
    def writing(text):
        return lambda fit, folder, entry: (folder / "note.txt").write_text(text)

    assert refitted(write=writing("a")) == ["trust", "vote"]
    assert refitted(write=writing("a")) == []
    assert refitted(write=writing("b")) == ["trust", "vote"]
    assert (tmp_path / "out/vote/note.txt").read_text() == "b"
    assert refitted() == ["trust", "vote"]
    assert (tmp_path / "out/vote/surface.csv").exists()


def test_what_no_longer_fits_goes_and_what_was_not_asked_for_stays(refitted, survey, tmp_path):
    out = tmp_path / "out"
    refitted(survey, by=["sex", "region"])
    (out / "vote/notes.txt").write_text("mine")
    refitted(survey.assign(vote=0, sex=1), by="sex")
    assert {path.name for path in (out / "vote").iterdir() if path.is_file()} == {"notes.txt"}
    fits = {path.parent.relative_to(out).as_posix() for path in out.rglob("fit.nc")}
    assert fits == {"trust", "trust/sex/1", "trust/region/main", "vote/region/main"}


def test_a_folder_without_a_batch_is_refused(tmp_path):
    with pytest.raises(gs.InputError, match="no finished batch"):
        gs.open_batch(tmp_path)
