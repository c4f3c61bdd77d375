"""Carrying runs out. Each index and run is stored as it ends, so a study can resume."""

import shutil
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import polars as pl

from placebits_cloud.building.build import build_index, learn_index
from placebits_cloud.building.options import BuildOptions
from placebits_cloud.building.stored_models import Models
from placebits_cloud.building.surveying import Surveyor
from placebits_cloud.index.index import Index
from placebits_cloud.index.manifest import MANIFEST
from placebits_cloud.index.references import References
from placebits_cloud.index.store import Store
from placebits_core.execution.progress import announce
from placebits_core.inputs.collection import list_photos, read_references
from placebits_core.inputs.listing import PhotoRecord
from placebits_core.stamps import code_stamp, key_of
from placebits_sim.evaluation.asking import RIGHT, EvaluationOptions
from placebits_sim.evaluation.evaluate import ask_all
from placebits_sim.outputs import damaged, write_parquet
from placebits_sim.study.alterations import ALTERATIONS, misplaced, thinned, with_hits_only
from placebits_sim.study.results import DEPTHS
from placebits_sim.study.runs import MAIN, Asking, Recipe, Run

MEASURING_PACKAGES = (
    *("placebits_core", "placebits_edge", "placebits_cloud"),
    *("placebits_sim.evaluation", "placebits_sim.study"),
)


def stamp_of(source: Path, seed: int) -> str:
    """Changes if a row, a photo, the seed or the code that measures does."""
    return key_of(list_photos(source).stamp, seed, code_stamp(*MEASURING_PACKAGES))


def built_once(source: Path, folder: Path, options: BuildOptions) -> Index:
    if (folder / MANIFEST).is_file():
        return Index.open(folder)
    return build_index(source, folder, options).index


def codec_in(index: Index, run: Run) -> str:
    """An index names a codec with its bits only if it has the method twice."""
    return run.codec if run.codec in index.manifest.codecs else run.method


@dataclass(frozen=True, eq=False)
class Laboratory:
    manifest: Path
    queries: list[PhotoRecord]
    folder: Path  # its own for each stamp
    seed: int
    other_city: Index | None

    @cached_property
    def plain(self) -> Index:
        """The references, described once for all the indexes that keep their words and vectors."""
        announce("Describing the references")
        options = BuildOptions(seed=self.seed, yardsticks=False)
        return built_once(self.manifest, self.folder / "plain.index", options)

    @cached_property
    def surveyed(self) -> References:
        """The plain references with their point clouds, which only the pattern codecs need."""
        surveyor = Surveyor(read_references(self.manifest), use_labels=True)
        plain = self.plain
        return surveyor.survey(plain.references(), plain.store, plain.manifest.vocabulary)

    @cached_property
    def queries_in_3d(self) -> list[str]:
        landmarks = {*self.surveyed.table["landmark"].filter(self.surveyed.in_cloud)} - {""}
        return [query.name for query in self.queries if query.landmark in landmarks]

    def carry_out(self, runs: Iterable[Run]) -> Index:
        """Do the runs that are not yet stored. The main index is kept, and returned."""
        by_recipe: dict[Recipe, list[Run]] = defaultdict(list)
        for run in dict.fromkeys(runs):
            by_recipe[run.recipe].append(run)
        for number, (recipe, wanted) in enumerate(by_recipe.items(), start=1):
            if undone := [run for run in wanted if not self._file(run).is_file()]:
                announce(f"Index {number} of {len(by_recipe)}")
                index = self._index(recipe, wanted)
                for asking in dict.fromkeys(run.asking for run in undone):
                    self._ask(index, asking, [run for run in undone if run.asking == asking])
                if recipe != MAIN:
                    shutil.rmtree(index.folder)
        return self._index(MAIN, by_recipe[MAIN])

    def scores(self, run: Run) -> pl.DataFrame:
        """A row for each query, with its draws of GPS error averaged."""
        try:
            return pl.read_parquet(self._file(run).read_bytes())
        except pl.exceptions.PolarsError:
            raise damaged(self._file(run)) from None

    def _file(self, run: Run) -> Path:
        return self.folder / "runs" / f"{key_of(run, self._vocabulary_of(run.recipe))}.parquet"

    def _vocabulary_of(self, recipe: Recipe) -> str | None:
        lender = self.other_city if recipe.foreign_vocabulary else None
        return lender.manifest.vocabulary if lender else None

    def _index(self, recipe: Recipe, runs: Sequence[Run]) -> Index:
        options = BuildOptions(
            codecs=sorted({run.codec for run in runs}),
            features=recipe.features,
            sampling=recipe.sampling,
            regions=recipe.regions,
            use_labels=recipe.use_labels,
            visual_regions=recipe.visual_regions,
            seed=self.seed,
            yardsticks=False,
            words=recipe.words,
            pattern_order=recipe.mining.max_order,
            pattern_distance=recipe.mining.distance,
        )
        folder = self.folder / f"{key_of(recipe, options, self._vocabulary_of(recipe))}.index"
        if recipe.foreign_vocabulary and self.other_city:
            options = replace(options, vocabulary=self.other_city.folder)
        if recipe.describes_anew or (folder / MANIFEST).is_file():
            return built_once(self.manifest, folder, options)
        return self._relearnt(recipe, folder, options)

    def _relearnt(self, recipe: Recipe, folder: Path, options: BuildOptions) -> Index:
        photos = self.plain.references()
        if options.in_3d:
            photos = thinned(self.surveyed, recipe.cloud_share, self.seed)
        if recipe.reference_error_m:
            photos = misplaced(photos, recipe.reference_error_m, self.seed)
        if recipe.hits_only:
            photos = with_hits_only(photos)
        for file in self.plain.model_files.values():
            Store(folder).put(self.plain.store.read(file), Path(file).suffix)
        return learn_index(folder, photos, Models.of(self.plain.manifest), options)

    def _ask(self, index: Index, asking: Asking, runs: Sequence[Run]) -> None:
        codecs = {codec_in(index, run): run for run in runs}
        options = EvaluationOptions(
            list(codecs),
            asking.gps_noise_m,
            asking.send_position,
            seed=self.seed,
            region=asking.region,
            alteration=ALTERATIONS[asking.alteration] if asking.alteration else None,
            truth=self.plain.folder.resolve(),
        )
        outcomes, _ = ask_all(index, self.queries, options)
        for codec, run in codecs.items():
            scores = _by_photo(outcomes.filter(codec=codec)).with_columns(
                regions=len(index.catalog.atlas.regions),
                words=index.vocabulary.size,
                codebook_bytes=index.codebook_bytes(codec),
                bootstrap_bytes=index.bootstrap_bytes(codec),
            )
            write_parquet(scores, self._file(run))


def _by_photo(outcomes: pl.DataFrame) -> pl.DataFrame:
    found = {depth: pl.col("ranking").str.head(depth).str.count_matches(RIGHT) for depth in DEPTHS}
    return outcomes.group_by("photo", maintain_order=True).agg(
        pl.mean("bits", "right", "average_precision"),
        **{f"precision_at_{depth}": count.mean() / depth for depth, count in found.items()},
    )
