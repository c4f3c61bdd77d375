"""From a manifest to a folder of results and a report."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import polars as pl

from placebits_cloud.building.options import BuildOptions
from placebits_cloud.index.index import Index
from placebits_cloud.index.manifest import MANIFEST
from placebits_cloud.learn.membership import MAX_REGION_PHOTOS
from placebits_core.errors import PlacebitsError, unknown_name
from placebits_core.execution.parallel import on_cluster
from placebits_core.execution.progress import announce
from placebits_core.files import claim_folder, sole_writer
from placebits_core.inputs.collection import list_references, read_collection, read_queries
from placebits_core.inputs.listing import PhotoRecord
from placebits_sim.city import CitySettings, cached_city
from placebits_sim.generated import any_generated, require_files
from placebits_sim.outputs import REPORT, replacing, write_json
from placebits_sim.report.study import write_report
from placebits_sim.study.costs import measure_costs
from placebits_sim.study.examples import EXAMPLE_RUNS, examples_of
from placebits_sim.study.experiments import EXPERIMENTS
from placebits_sim.study.facts import Facts
from placebits_sim.study.laboratory import Laboratory, built_once, codec_in, stamp_of
from placebits_sim.study.results import KIND, OUTPUTS, Cost, Result, Study, result_of
from placebits_sim.study.runs import Point, Run
from placebits_sim.truth import require_truth

# Not the demo's seed, so that it is another city even to a study of the demo's.
OTHER_CITY = CitySettings(seed=1, queries_per_landmark=0, walks=0)


def run_study(
    manifest: Path | str,
    out: Path | str,
    experiments: Sequence[str] = (),
    other_city: Path | str | None = None,
    seed: int = 0,
    scheduler: str | None = None,
) -> Study:
    """Run the named experiments, or all. What an earlier study left in `out` is not done again."""
    manifest, lender = Path(manifest), Path(other_city) if other_city else None
    chosen = _chosen(experiments)
    BuildOptions(seed=seed)  # checks it
    queries, references = _photos_of(manifest)
    if lender:
        require_files(lender, "a vocabulary for real photos")
    with on_cluster(scheduler, out), sole_writer(claim_folder(Path(out), KIND)) as folder:
        work, borrows = folder / "work", "other-city" in chosen
        foreign = _other_city(lender, work, seed) if borrows else None
        laboratory = Laboratory(manifest, queries, work / stamp_of(manifest, seed), seed, foreign)
        facts = Facts.of(laboratory.plain, queries)
        unsupported = {name: why for name in chosen if (why := EXPERIMENTS[name].obstacle(facts))}
        plan = {n: list(EXPERIMENTS[n].points(facts)) for n in chosen if n not in unsupported}
        points = [(name, point) for name in plan for point in plan[name]]
        runs = [run for _, point in points for run in (point.run, point.baseline) if run]
        index = laboratory.carry_out(EXAMPLE_RUNS + runs)

        scores = cache(laboratory.scores)
        used = {*scores(EXAMPLE_RUNS[0])["photo"], *index.labels().table["photo"]}
        scored = [query for query in queries if query.name in used]
        study = Study(
            manifest=manifest,
            seed=seed,
            generated=any_generated(queries),
            other_city=_in_words(lender) if borrows else None,
            facts=replace(facts, queries=len(scored)),
            skipped=[
                name for name in (*references, *(q.name for q in queries)) if name not in used
            ],
            unsupported=unsupported,
            results=list(_results(points, scores, laboratory)),
            costs=_costs(laboratory, index, plan["costs"], scored) if "costs" in plan else [],
        )
        with replacing(folder, OUTPUTS) as draft:
            study.save(draft)
            write_report(study, index, examples_of(index, scored, references, seed), draft / REPORT)
    return study


def _results(
    points: list[tuple[str, Point]], scores: Callable[[Run], pl.DataFrame], laboratory: Laboratory
) -> Iterator[Result]:
    for name, point in points:
        counted = pl.col("photo").is_in(laboratory.queries_in_3d) if point.in_3d_only else True
        own = scores(point.run).filter(counted)
        if own.height or not point.in_3d_only:
            yield result_of(
                name, point, own, point.baseline and scores(point.baseline).filter(counted)
            )


def _chosen(names: Sequence[str]) -> list[str]:
    asked = [name.strip().lower() for name in names]
    for name in asked:
        if name not in EXPERIMENTS:
            raise unknown_name("experiment", name, EXPERIMENTS)
    return [name for name in EXPERIMENTS if name in asked or not asked]


def _photos_of(manifest: Path) -> tuple[list[PhotoRecord], dict[str, PhotoRecord]]:
    """The queries, and the references by name."""
    require_files(manifest, "a study")
    queries, references = read_queries(manifest), list_references(manifest)
    if len(references) > MAX_REGION_PHOTOS:  # its indexes are learnt from the city-wide region
        raise PlacebitsError(
            f"{manifest} has {len(references):,} references, and the limit for a study is "
            f"{MAX_REGION_PHOTOS:,}. Give it a manifest of some of the landmarks."
        )
    require_truth(references.table, queries, manifest)
    return queries, {record.name: record for record in references}


def _other_city(source: Path | None, work: Path, seed: int) -> Index:
    """Made first, so that a mistake in it costs no work."""
    if source and (source / MANIFEST).is_file():
        index = Index.open(source)
        if index.vocabulary.features != BuildOptions().local_features:
            raise PlacebitsError(
                f"The words of {source} are not of detected SIFT features, so they cannot be "
                "compared. Give --other-city that city's photos instead."
            )
        return index
    announce("Learning the other city's vocabulary")
    source = source or cached_city(OTHER_CITY).manifest
    options = BuildOptions(["bow"], seed=seed, yardsticks=False)
    return built_once(source, work / f"{stamp_of(source, seed)}.index", options)


def _in_words(other_city: Path | None) -> str:
    if other_city and (other_city / MANIFEST).is_file():  # an index does not know its photos' files
        return str(other_city)
    generated = not other_city or any_generated(read_collection(other_city))
    return "a generated city" if generated else str(other_city)


def _costs(
    laboratory: Laboratory, index: Index, points: list[Point], queries: list[PhotoRecord]
) -> list[Cost]:
    file = laboratory.folder / "costs.json"
    if not file.is_file():
        announce("Timing each stage")
        codecs = [codec_in(index, point.run) for point in points]
        costs = measure_costs(index, codecs, [query.path for query in queries])
        write_json(costs, file)
    return [Cost(*row) for row in json.loads(file.read_bytes())]
