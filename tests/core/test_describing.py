"""From pixels to features, words and vectors."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

from placebits_cloud.learn.vlad_model import learn_vlad
from placebits_cloud.learn.vocabulary import learn_vocabulary
from placebits_core.codebooks.descriptors import Descriptors
from placebits_core.codebooks.histogram import Histogram
from placebits_core.inputs.collection import read_references
from placebits_core.vision import chog
from placebits_core.vision.description import Description
from placebits_core.vision.features import (
    DESCRIPTOR_LENGTH,
    DESCRIPTORS,
    FeatureSettings,
    as_descriptors,
    extract_features,
)
from placebits_core.vision.models import parse_model
from placebits_core.vision.sampling import SAMPLERS

SETTINGS = FeatureSettings()


@pytest.fixture(scope="module")
def photo(city):
    return Description(read_references(city.manifest)[0].path)


@pytest.fixture(scope="module")
def descriptors(photo):
    return photo.features(SETTINGS).descriptors


def test_features_are_distinct_unit_length_and_limited(photo):
    keypoints, descriptors = extract_features(photo.grey(), FeatureSettings(max_features=100))
    assert len(np.unique(keypoints, axis=0)) == 100
    assert np.linalg.norm(descriptors, axis=1) == pytest.approx(DESCRIPTOR_LENGTH, rel=0.02)


@pytest.mark.parametrize("crop", [np.s_[:, :], np.s_[:301, 7:140]])
def test_keypoints_and_descriptors_are_those_of_opencv(photo, crop):
    grey = photo.grey()[crop].copy()
    found = cv2.SIFT.create(contrastThreshold=0.01).detect(grey)
    points = list({(point.pt, point.size): point for point in found}.values())
    for point in points:
        point.angle = 0
    expected = as_descriptors(cv2.SIFT.create().compute(grey, points)[1])
    keypoints, descriptors = extract_features(grey, FeatureSettings(max_features=10**6))
    gaps_px = cdist([(*point.pt, point.size) for point in points], keypoints * max(grey.shape))
    same, ours = gaps_px.min(axis=1) < 0.05, gaps_px.argmin(axis=1)
    assert len(keypoints) == pytest.approx(len(points), rel=0.02)
    assert same.mean() > 0.95  # the rest are at the border
    assert np.abs(descriptors[ours].astype(int) - expected)[same].mean() < 0.1
    strengths = np.array([point.response for point in points])[same][np.argsort(ours[same])]
    assert np.diff(strengths).max() < 0.001


@given(st.integers(1, 40), st.integers(1, 40), st.sampled_from(sorted(SAMPLERS)))
def test_photos_of_any_shape_have_features_inside_them(height, width, sampling):
    grey = np.random.default_rng(0).integers(0, 256, (height, width), np.uint8)
    keypoints, _ = extract_features(grey, FeatureSettings(50, sampling=sampling))
    places = keypoints[:, :2] * max(height, width)
    assert ((places >= 0) & (places <= [width, height])).all()


def test_a_grid_that_would_end_on_the_edge_of_a_panorama_stays_inside_it():
    grey = np.random.default_rng(0).integers(0, 256, (144, 640), np.uint8)
    keypoints, _ = extract_features(grey, FeatureSettings(sampling="dense"))
    assert len(keypoints) > 1000 and (keypoints[:, :2] * 640 < [640, 144]).all()


def test_features_are_upright_so_a_turned_photo_no_longer_matches(photo, descriptors):
    def matched(pixels):
        other = extract_features(pixels, SETTINGS).descriptors
        return (cdist(descriptors, other).min(axis=1) < 60).mean()

    assert matched(photo.grey()[16:, 16:]) > 0.6
    assert matched(cv2.rotate(photo.grey(), cv2.ROTATE_90_CLOCKWISE)) < 0.1


def test_following_every_path_of_the_tree_finds_the_nearest_word(descriptors):
    tree = parse_model(learn_vocabulary(descriptors[::2], SETTINGS, seed=0).to_bytes())
    brute = cdist(descriptors[1::2], tree.centres[tree.branches == 0], "sqeuclidean")
    words, distances = tree.quantise(descriptors[1::2], paths=tree.size)
    assert distances.tolist() == brute.min(axis=1).tolist()
    assert brute[np.arange(len(words)), words].tolist() == distances.tolist()
    found = [(tree.quantise(descriptors[1::2], paths)[1] == distances).mean() for paths in (1, 4)]
    assert found[0] < found[1] > 0.9


def test_the_vocabulary_follows_the_data(descriptors):
    sizes = [learn_vocabulary(descriptors[:count], SETTINGS, 0).size for count in (1, 60, 600)]
    assert sizes[0] == 1 < sizes[1] <= 60 < sizes[2] <= 600


def test_pruning_keeps_the_splits_that_matter_and_shrinks_the_download(descriptors):
    whole, pruned = (learn_vocabulary(descriptors, SETTINGS, 0, words) for words in (None, 100))
    assert 90 < pruned.size <= 100 < whole.size
    assert len(pruned.to_bytes()) < len(whole.to_bytes()) < whole.centres.nbytes / 2
    assert (cdist(pruned.centres, whole.centres).min(axis=1) == 0).all()
    error = pruned.quantise(descriptors)[1].mean()
    assert error < 1.25 * KMeans(100, random_state=0).fit(descriptors).inertia_ / len(descriptors)


def test_vlad_equals_a_plain_loop(descriptors):
    vlad = parse_model(learn_vlad(descriptors, SETTINGS, seed=0).to_bytes())
    sums = np.zeros_like(vlad.centres)
    for descriptor in descriptors[:200]:
        point = (descriptor - vlad.mean) @ vlad.axes
        offsets = point / np.linalg.norm(point) - vlad.centres
        nearest = np.linalg.norm(offsets, axis=1).argmin()
        sums[nearest] += offsets[nearest] / np.linalg.norm(offsets[nearest])
    expected = np.ravel([row / max(np.linalg.norm(row), 1e-9) ** 0.5 for row in sums])
    assert vlad.aggregate(descriptors[:200]) == pytest.approx(
        expected / np.linalg.norm(expected), abs=1e-5
    )


def test_costly_work_is_kept_by_content_and_redone_if_the_copy_is_damaged(tmp_path):
    runs = []

    def work():
        runs.append(1)
        return (np.arange(500),)

    def kept(data):
        return Description(data, tmp_path).kept("recipe", work)[0].tolist()

    assert kept(b"one") == kept(b"one") == list(range(500))
    assert len(runs) == 1
    (file,) = tmp_path.glob("*/*")
    whole = file.read_bytes()
    assert kept(b"two") == list(range(500))
    (other,) = set(tmp_path.glob("*/*")) - {file}
    altered = whole.replace((400).to_bytes(8, "little"), bytes(8))
    for damaged in (altered, whole.replace(b"(500,)", b"(100,)"), whole[:-1], other.read_bytes()):
        runs.clear()
        file.write_bytes(damaged)
        assert kept(b"one") == kept(b"one") == list(range(500))
        assert len(runs) == 1


def test_a_cache_that_cannot_be_written_loses_nothing_and_is_named_once(tmp_path, caplog):
    (blocked := tmp_path / "a file").touch()
    for data in (b"one", b"two"):
        assert Description(data, blocked).kept("recipe", lambda: (7,)) == (7,)
    assert caplog.text.count(str(blocked)) == 1


@pytest.mark.parametrize("sampling", SAMPLERS)
@pytest.mark.parametrize("descriptor", DESCRIPTORS)
def test_each_kind_of_feature_survives_a_change_of_light_and_finds_nothing_in_a_blank(
    photo, descriptor, sampling
):
    settings = FeatureSettings(300, descriptor=descriptor, sampling=sampling)
    bright, dim = (extract_features(photo.grey() // n, settings) for n in (1, 2))
    nearest = cdist(dim.descriptors, bright.descriptors).argmin(axis=1)
    assert np.median(np.linalg.norm(dim.keypoints - bright.keypoints[nearest], axis=1)) < 0.005
    for blank in (np.zeros((99, 99), np.uint8), np.zeros((1, 1), np.uint8)):
        assert not len(extract_features(blank, settings).descriptors)


@given(st.lists(st.floats(0.01, 1), min_size=chog.BINS, max_size=chog.BINS))
def test_a_histogram_is_rounded_to_the_nearest_of_all_types(weights):
    exact = np.array(weights) / sum(weights) * chog.VOTES
    votes = chog.nearest_types(exact / chog.VOTES)
    assert votes.sum() == chog.VOTES
    assert np.linalg.norm(votes - exact) == pytest.approx(cdist([exact], chog.TYPES).min())


def test_chog_of_a_ramp_votes_for_its_direction_in_every_cell():
    ramp = np.tile(np.arange(200, dtype=np.uint8), (200, 1))
    keypoint = np.array([[100, 100, 6]], np.float32)
    assert chog.chog(ramp, keypoint).tolist() == [[0, 4, 0, 0, 0] * 9]
    assert chog.chog(ramp.T[::-1], keypoint).tolist() == [[0, 0, 0, 0, 4] * 9]


@pytest.mark.parametrize(("descriptor", "bits"), [("sift", 1024), ("chog", 56)])
def test_descriptors_and_histograms_reach_the_cloud_without_loss(photo, descriptor, bits):
    settings = FeatureSettings(descriptor=descriptor)
    tree = learn_vocabulary(photo.features(settings).descriptors[::3], settings, seed=0)
    words = photo.under(tree).ids
    ids, counts = np.unique(words, return_counts=True)
    assert 8 * len(Descriptors(settings).encode(photo, None)) == bits * len(words)
    for coder in (
        Descriptors(settings),
        Histogram(tree.size),
        Histogram(tree.size, uncompressed=True),
    ):
        terms = coder.decode(coder.encode(photo, tree), lambda: tree)
        assert terms.ids.tolist() == ids.tolist()
        assert terms.weights**2 * len(words) == pytest.approx(counts, rel=1e-5)
