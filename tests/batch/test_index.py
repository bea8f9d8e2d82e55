import bs4
import pytest

import groundswell as gs
from groundswell.batch.plan import make_plan
from groundswell.cli.main import main
from groundswell.cores import cores, cores_limited


def words(page):
    found = bs4.BeautifulSoup(page.read_text("utf-8"), "lxml")
    return [cell.get_text() for cell in found.select("td, svg text")]


def test_the_index_is_the_same_without_opening_the_fits_again(file, tmp_path, monkeypatch):
    (plan := tmp_path / "plan.toml").write_text(
        'structure = "additive"\ndraws = 200\n[items.trust]\nby = "sex"\n'
        "[items.scale]\nnumeric = true\n"
    )
    with monkeypatch.context() as patch:
        patch.delattr(gs.Batch, "__getitem__")
        out = tmp_path / "out"
        assert main(["batch", str(file), f"--plan={plan}", f"--out={out}", "--workers=1"]) == 0
    quick = words(out / "index.html")
    for kept in out.rglob(".glance.json"):
        kept.write_text("{")
    gs.write_index(gs.open_batch(out), reports=False)
    assert words(out / "index.html") == quick


def test_an_average_has_its_own_axis_among_shares(survey, quick):
    items = {"trust": {}, "scale": {"numeric": True}}
    share, average = gs.small_multiples(gs.fit_batch(survey, items, workers=1, **quick))
    assert share.get_ylim()[1] <= 1 < average.get_ylim()[0] < survey["scale"].mean()


@pytest.mark.parametrize("own", [{"numeric": True}, {"categories": [1, 2]}, {"percent": True}])
def test_an_items_own_outcome_replaces_the_shared_one(own):
    assert make_plan({"scale": own}, {"yes": [1]}).request("scale").options == own


def test_a_fit_in_a_batch_leaves_the_other_cores_to_other_fits(survey, quick, tmp_path):
    def write(fit, folder, entry):
        (folder / "cores").write_text(str(cores()))

    before = cores()
    gs.fit_batch(survey, "trust", out=tmp_path, write=write, workers=1, **quick)
    assert (tmp_path / "trust/cores").read_text() == "1"
    with cores_limited(None):
        assert cores() == before
