"""A study of the tiny city, against plain builds and evaluations and against hand calculations."""

import json
import shutil
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import typer
from filelock import FileLock
from scipy import stats
from typer.testing import CliRunner

from placebits.cli.study import study as study_command
from placebits_cloud.building.build import build_index
from placebits_cloud.building.options import BuildOptions
from placebits_cloud.learn.registry import installed_methods
from placebits_core.errors import PlacebitsError
from placebits_core.extras import has_extra
from placebits_core.geography import distance_m
from placebits_core.inputs.collection import read_collection, read_queries, read_references
from placebits_sim.evaluation.asking import EvaluationOptions
from placebits_sim.evaluation.evaluate import ask_all, evaluate_index
from placebits_sim.evaluation.metrics import ratio_interval
from placebits_sim.report.study.findings import findings
from placebits_sim.study import alterations, experiments, laboratory
from placebits_sim.study.examples import examples_of
from placebits_sim.study.results import Estimate, result_of
from placebits_sim.study.runs import Point, run_of
from placebits_sim.study.study import run_study


@pytest.fixture(scope="module", autouse=True)
def few_settings():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(experiments, "BUDGETS", (48,))
        patch.setattr(experiments, "WORD_BUDGETS", (24, 48))
        patch.setattr(experiments, "REGION_COUNTS", (1, 2))
        patch.setattr(experiments, "QUERY_ERRORS_M", (0.0, 100.0))
        patch.setattr(experiments, "REFERENCE_ERRORS_M", (0.0, 100.0))
        patch.setattr(experiments, "FEATURES", dict(list(experiments.FEATURES.items())[::2]))
        patch.setattr(experiments, "PATTERN_ORDERS", (1, 4))
        patch.setattr(experiments, "VOCABULARY_SHARES", (0.1,))
        patch.setattr(experiments, "CLOUD_SHARES", (0.1, 1))
        yield


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """This process's own copy of the study."""
    return tmp_path_factory.mktemp("study") / "out"


@pytest.fixture(scope="module")
def study(city, run_folder, folder):
    """Two of the city's landmarks stand in for another city. A second process only resumes."""
    with FileLock(run_folder / "study.lock"):
        other_city = write_manifest(run_folder / "other.csv", read_references(city.manifest)[:8])
        study = run_study(city.manifest, run_folder / "study", other_city=other_city)
        shutil.copytree(run_folder / "study", folder)
    return study


def write_manifest(path, records, columns=("landmark", "lat", "lon")):
    rows = [
        {"path": str(record.path), "split": "query" if record.is_query else "reference"}
        | {column: getattr(record, column) for column in columns}
        for record in records
    ]
    pl.DataFrame(rows).write_csv(path)
    return path


def test_every_experiment_and_codec_is_there(study, folder):
    run = {result.experiment for result in study.results}
    assert run == experiments.EXPERIMENTS.keys() - study.unsupported
    assert {result.codec for result in study.where("bits")} == set(installed_methods())
    assert has_extra("sfm") == (study.unsupported == {})
    table = pl.read_csv(folder / "results.csv", infer_schema_length=None)
    summary = json.loads((folder / "summary.json").read_text())
    assert table.drop("format").to_dicts() == summary["results"]
    assert set(table["format"]) == {summary["format"]} == {1}
    assert (table["top1_low"] <= table["top1"]).all()
    assert (table["top1"] <= table["top1_high"]).all()
    report = (folder / "report.html").read_text()
    for said in ["photos are generated", "synthetic night", "What was sent", "Metres east"]:
        assert said in report


def test_the_figures_are_those_of_a_build_and_an_evaluation(study, city, index):
    """The fixture's index has two regions, and so has this experiment's."""
    for variant, send_position in [
        (experiments.REGION, False),
        (experiments.REGION_RERANKED, True),
    ]:
        options = EvaluationOptions(["projection", "boost", "bow"], send_position=send_position)
        for expected in evaluate_index(index, city.manifest, options).results:
            (result,) = study.where("reranking", codec=expected.codec, variant=variant)
            assert result.top1 == pytest.approx((expected.top1, *expected.top1_interval))
            assert result.map_at_10.value == pytest.approx(expected.map_at_10)
            assert result.precision_at[5].value == pytest.approx(expected.precision_at_5)
            assert result.mean_bits == pytest.approx(expected.mean_bits)


def test_each_change_reaches_the_measurement(study):
    def bits(experiment, codec):
        return [result.mean_bits for result in study.where(experiment, codec=codec)]

    # The two districts are too far apart for either's margin to reach the other.
    assert {r.top1.value for r in study.where("wrong-region", variant="the wrong region")} == {0}
    counts, hits = bits("hits", "bow")
    assert hits < counts
    assert len(set(bits("hard", "bow"))) == 4
    own, foreign = study.where("other-city", codec="bow")
    assert foreign.words < own.words / 2
    assert [r.regions for r in study.where("regions", codec="boost")] == [1, 1, 2, 2]
    for experiment in ("query-gps", "reference-gps"):
        exact, noisy = study.where(experiment, codec="gps")
        assert noisy.top1.value < exact.top1.value
    stages = [cost.stage for cost in study.costs if cost.subject == "boost" and cost.memory_bytes]
    assert stages == ["quantise", "code", "search", "learn"]


def test_each_way_of_mining_reaches_the_codebook_and_the_report(study, folder):
    pytest.importorskip("pycolmap")
    for experiment in ("pattern-order", "thinning", "distance", "vocabulary-size"):
        assert len({r.codebook_bytes for r in study.where(experiment, codec="cbop")}) == 2
    report = (folder / "report.html").read_text()
    assert "The largest point cloud" in report
    assert experiments.IN_3D in report


def test_a_second_study_does_only_what_is_missing(study, city, folder, run_folder, monkeypatch):
    asked = []

    def counted(index, queries, options):
        asked.extend(options.codecs)
        return ask_all(index, queries, options)

    monkeypatch.setattr(laboratory, "ask_all", counted)
    out = shutil.copytree(folder, folder.with_name("interrupted"))
    next(out.glob(f"work/*/runs/{laboratory.key_of(run_of('rspca'), None)}.parquet")).unlink()
    app = typer.Typer()
    app.command()(study_command)
    arguments = [city.manifest, "--out", out, "--other-city", run_folder / "other.csv", "--json"]
    printed = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout
    assert json.loads(printed) == study.summary()
    assert asked == ["rspca"]
    assert study.other_city == "a generated city"


def test_a_changed_photo_or_seed_is_another_study(city, tmp_path):
    record = read_queries(city.manifest)[0]
    record = replace(record, path=shutil.copy(record.path, tmp_path / "photo.jpg"))
    manifest = write_manifest(tmp_path / "photos.csv", [record])
    stamps = [laboratory.stamp_of(manifest, seed) for seed in (0, 0, 1)]
    record.path.write_bytes(b"another photo")
    assert len({*stamps, laboratory.stamp_of(manifest, 0)}) == 3


@pytest.mark.parametrize(
    ("columns", "unsupported"),
    [(["landmark"], {"geo-idf", "wrong-region"}), (["lat", "lon"], {"labels"})],
)
def test_what_the_data_cannot_support_is_named(city, tmp_path, columns, unsupported):
    records = read_collection(city.manifest)[::2]
    records += [replace(records[-1], path=tmp_path / "<gone>.jpg")]
    manifest = write_manifest(tmp_path / "photos.csv", records, columns)
    study = run_study(manifest, tmp_path / "out", ["boosting", *unsupported])
    assert set(study.unsupported) == unsupported
    assert study.skipped == ["<gone>.jpg"]
    assert len(study.boosting_reaches_claim()) == (2 if "landmark" in columns else 1)
    report = (tmp_path / "out/report.html").read_text()
    assert "Not run, since" in report
    assert "&lt;gone&gt;.jpg" in report


def test_mistakes_are_refused_before_any_work(city, tmp_path, monkeypatch):
    out = tmp_path / "out"
    bare = write_manifest(tmp_path / "bare.csv", read_collection(city.manifest), [])
    with pytest.raises(PlacebitsError, match="tells a right answer"):
        run_study(bare, out)
    with pytest.raises(PlacebitsError, match="Did you mean 'regions'"):
        run_study(city.manifest, out, ["region"])
    with pytest.raises(PlacebitsError, match="is not a placebits study"):
        run_study(city.manifest, tmp_path)
    with pytest.raises(PlacebitsError, match="nowhere"):
        run_study(city.manifest, out, other_city=tmp_path / "nowhere.csv")
    for manifest, other_city in [("generated:100", None), (city.manifest, "generated:100")]:
        with pytest.raises(PlacebitsError, match="generated:100 has no photo files"):
            run_study(manifest, out, other_city=other_city)
    monkeypatch.setattr("placebits_sim.study.study.MAX_REGION_PHOTOS", 31)
    with pytest.raises(PlacebitsError, match="32 references, and the limit for a study is 31"):
        run_study(city.manifest, out)
    assert not list(out.glob("work/*"))


def test_misplaced_references_are_judged_by_where_they_really_are(city, tmp_path):
    """Moving every reference 1 km changes nothing for a search that has no position."""
    records = [replace(record, landmark="") for record in read_collection(city.manifest)[:12]]
    moved = [replace(record, lat=record.lat + 0.009) for record in records]
    true, wrong = (
        build_index(
            write_manifest(tmp_path / f"{name}.csv", photos),
            tmp_path / name,
            BuildOptions(["bow"], yardsticks=False),
        ).index
        for name, photos in [("true", records), ("wrong", moved)]
    )
    queries = read_queries(tmp_path / "true.csv")

    def right(index, truth):
        options = EvaluationOptions(["bow"], send_position=False, truth=truth)
        return ask_all(index, queries, options)[0]["right"].sum()

    assert right(wrong, true.folder) == right(true, None) > right(wrong, None) == 0


def test_references_are_moved_by_the_stated_error(index):
    photos = index.labels().take(np.zeros(4000, int))
    moved = alterations.misplaced(photos, 50, seed=0)
    errors_m = distance_m(photos.lat, photos.lon, moved.lat, moved.lon)
    assert np.sqrt((errors_m**2).mean() / 2) == pytest.approx(50, rel=0.04)


def test_hits_are_the_signs_of_the_counts(index):
    photos, size = index.references(), index.vocabulary.size
    counts, hits = photos.word_counts(size), alterations.with_hits_only(photos).word_counts(size)
    assert counts.max() > 1
    assert (hits != counts.sign()).nnz == 0


def test_the_hardships_do_what_the_report_says():
    rng, white = np.random.default_rng(0), np.full((480, 640, 3), 255, np.uint8)
    assert alterations.night(white, rng).mean() == pytest.approx(255 * 0.34, rel=0.02)
    assert 0.4 <= (alterations.occlusion(white, rng) != 255).mean() < 0.5
    dot = np.zeros_like(white)
    dot[240, 320] = 255
    streak = np.argwhere(alterations.blur(dot, rng)[..., 0])
    assert np.linalg.norm(np.ptp(streak, axis=0)) == pytest.approx(0.02 * 640, abs=1.5)


def test_the_words_drawn_as_sent_are_among_the_photos_surest(city, index):
    references = {record.name: record for record in read_references(city.manifest)}
    for example in examples_of(index, read_queries(city.manifest), references, seed=0):
        assert len(example.sent)
        assert set(example.sent) <= set(example.words.ids[: example.words.sure])
        for ranking in example.rankings.values():
            assert ranking.right == [p.landmark == example.query.landmark for p in ranking.photos]


def test_the_interval_of_a_ratio_is_close_to_the_bootstraps():
    rng = np.random.default_rng(0)
    paired = rng.random(400)
    values = paired * rng.random(400)
    expected = stats.bootstrap(
        (values, paired), lambda a, b, axis: a.mean(axis) / b.mean(axis), paired=True, rng=rng
    )
    assert ratio_interval(values, paired) == pytest.approx(expected.confidence_interval, abs=0.004)


def test_gains_are_paired():
    def scores(precisions):
        constants = dict.fromkeys(["bits", "regions", "words", "codebook_bytes", "right"], 1)
        depths = {f"precision_at_{depth}": 0 for depth in laboratory.DEPTHS}
        table = pl.DataFrame({"average_precision": precisions})
        return table.with_columns(bootstrap_bytes=1, **constants, **depths)

    result = result_of(
        "any", Point(run_of("bow")), scores([0.2, 0.9, 0.4]), scores([0.1, 0.8, 0.3])
    )
    assert result.map_gain == pytest.approx((0.1, 0.1, 0.1))
    assert result.map_share.value == pytest.approx(1.5 / 1.2)


@pytest.mark.parametrize(
    ("shares", "said"),
    [
        ((0.5, 0.9), "first keeps 90% of bow's mAP at a budget of 48 bits."),
        ((0.95, 0.8), "at a budget of 24 bits, the smallest tried."),
        ((0.5, 0.89), "does not keep 90% of bow's mAP at any budget up to 48 bits, sending"),
    ],
)
def test_the_claim_is_reported_whether_or_not_it_holds(study, shares, said):
    results = [
        replace(result, map_share=Estimate(share, 0, 1))
        for result, share in zip(study.where("boosting")[:2], shares, strict=True)
    ]
    (finding,) = findings(replace(study, results=results))
    assert said in finding.headline


@pytest.mark.parametrize(
    ("gain", "said"),
    [((0.1, 0.01, 0.2), "raises"), ((-0.1, -0.2, -0.01), "lowers"), ((0.1, 0, 0.2), "no clear")],
)
def test_a_difference_needs_an_interval_without_zero(study, gain, said):
    result = replace(study.where("hits")[-1], map_gain=Estimate(*gain))
    assert said in findings(replace(study, results=[result]))[0].headline
