"""Photos to an index. Until the last step replaces the manifest, an older index stays whole.

Only the photos' labels stay in memory. Each step reads from the store and writes to it, a batch or
a region at a time, and the journal spares any step that an earlier build finished.
"""

from dataclasses import dataclass
from pathlib import Path

from placebits_cloud.building.albums import put_in_albums
from placebits_cloud.building.calibrating import calibrated
from placebits_cloud.building.describing import any_is_readable, describe, warn_of_skipped
from placebits_cloud.building.dividing import Division, divide
from placebits_cloud.building.journal import Journal
from placebits_cloud.building.limits import refuse_crowded_cell, refuse_too_many
from placebits_cloud.building.models import complete_models, given_models
from placebits_cloud.building.options import GENERATED, BuildOptions
from placebits_cloud.building.stored_models import Models
from placebits_cloud.building.surveying import Surveyor, name_flat_landmarks
from placebits_cloud.building.teaching import with_shards
from placebits_cloud.cloud import warmed
from placebits_cloud.index.index import Index
from placebits_cloud.index.manifest import Manifest
from placebits_cloud.index.references import References
from placebits_cloud.index.store import Store
from placebits_core.errors import PlacebitsError
from placebits_core.files import claim_folder, sole_writer
from placebits_core.inputs.collection import list_references
from placebits_core.inputs.generated_collection import GeneratedCollection
from placebits_core.inputs.listing import Listing
from placebits_proto import codebook_pb2 as pb


@dataclass(frozen=True)
class Built:
    index: Index
    skipped: dict[str, str]  # each unreadable photo, and why


def build_index(source: Path, folder: Path, options: BuildOptions) -> Built:
    options.warn_of_unused()
    if GeneratedCollection.named(source):
        options = options.for_generated_photos()
    elif options.features == GENERATED:
        raise PlacebitsError(f"{source} holds real photos. Leave out --features {GENERATED}.")
    photos = list_references(source)
    refuse_too_many(photos.table, options.in_3d)
    refuse_crowded_cell(References(photos.table))
    given = given_models(options)
    surveyor = Surveyor(photos, options.use_labels, options.colmap) if options.in_3d else None
    with sole_writer(claim_folder(folder, "index")):
        journal = Journal(Store(folder))
        models = complete_models(journal, photos, options, *given)
        division = journal.once(
            ("division", photos.stamp, models, options.for_regions, surveyor and surveyor.stamp),
            Division,
            lambda: _described_and_divided(journal, photos, models, surveyor, options),
            still_true=lambda earlier: not any_is_readable(photos.named(earlier.skipped)),
        )
        warn_of_skipped(photos, division.skipped)
        index = _learnt(journal, division, models, options)
        name_flat_landmarks(index)
        warmed(index)  # numba keeps what it compiles, which spares the first server five seconds
        return Built(index, division.skipped)


def learn_index(folder: Path, photos: References, models: Models, options: BuildOptions) -> Index:
    """Publish an index of photos already described, by models already among the folder's files."""
    journal = Journal(store := Store(folder))
    division = divide(journal, put_in_albums(store, photos), models.words(store).size, options)
    return _learnt(journal, division, models, options)


def publish(journal: Journal, index: Index) -> Index:
    journal.keep_only(set(index.manifest.files()))  # first, so that a failure here changes nothing
    index.manifest.publish(index.folder)
    return index


def _described_and_divided(
    journal: Journal,
    photos: Listing,
    models: Models,
    surveyor: Surveyor | None,
    options: BuildOptions,
) -> Division:
    store, (roll, skipped) = journal.store, describe(journal, photos, models)
    if surveyor:
        roll = surveyor.surveyed_roll(roll, store, models.vocabulary)
    division = divide(journal, roll, models.words(store).size, options)
    return division.model_copy(update={"skipped": skipped})


def _learnt(journal: Journal, division: Division, models: Models, options: BuildOptions) -> Index:
    codecs = options.codec_entries(division.located)
    catalog = pb.Catalog(codecs=list(codecs), atlas=division.borders.atlas)
    manifest = Manifest(
        seed=options.seed,
        use_labels=options.use_labels,
        features=Path(options.features).name,
        catalog=journal.store.put(catalog.SerializeToString(), ".pb"),
        vocabulary=models.vocabulary,
        embedder=models.embedder,
        idf=division.borders.idf,
        codecs=codecs,
        mining=options.mining,
        surveyed=options.in_3d,
    ).holding(division.regions, division.roll)
    index = Index(journal.store.index_folder, manifest)
    return publish(journal, calibrated(journal, with_shards(journal, index)))
