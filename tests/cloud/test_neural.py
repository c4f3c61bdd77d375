"""Neural features, with a tiny generated model."""

import numpy as np
import pytest
from onnx import numpy_helper, parser

from placebits_cloud.building.build import build_index
from placebits_cloud.building.options import BuildOptions
from placebits_cloud.cloud import Cloud
from placebits_core import extras
from placebits_core.errors import PlacebitsError
from placebits_core.inputs.collection import read_references
from placebits_core.vision.description import Description
from placebits_core.vision.network import Network
from placebits_edge.phone import Phone
from placebits_edge.settings import PhoneSettings
from placebits_edge.steps import drive
from placebits_edge.storage import Storage
from placebits_proto import services_pb2 as pb


def onnx_model(body, image="float[N, 3, 32, 32]", **constants):
    header = '<ir_version: 9, opset_import: ["": 20]>'
    model = parser.parse_model(f"{header} tiny ({image} image) => (float[] out) {{{body}}}")
    model.graph.initializer.extend(numpy_helper.from_array(v, k) for k, v in constants.items())
    return model.SerializeToString()


@pytest.fixture(scope="module")
def neural_index(city, tmp_path_factory):
    folder = tmp_path_factory.mktemp("neural")
    filters = np.random.default_rng(0).normal(size=(16, 3, 8, 8)).astype(np.float32)
    body = "maps = Conv <strides = [8, 8]> (image, filters) out = Flatten (maps)"
    (folder / "tiny.onnx").write_bytes(onnx_model(body, filters=filters))
    options = BuildOptions(features=str(folder / "tiny.onnx"))
    return build_index(city.manifest, folder / "index", options).index


def test_a_model_is_given_normalised_rgb_and_its_feature_map_is_averaged():
    pixels = np.zeros((40, 60, 3), np.uint8)
    pixels[:, :30, 0] = 255
    expected = (np.array([0.5, 0, 0]) - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    vector = Network(onnx_model("out = Identity (image)")).infer(pixels)
    assert vector == pytest.approx(expected / np.linalg.norm(expected), abs=1e-4)


def test_a_new_phone_downloads_the_model_and_finds_a_reference(neural_index, city):
    phone, cloud = Phone(PhoneSettings(), Storage()), Cloud(neural_index)
    for record in read_references(city.manifest)[::5]:
        answer = drive(phone.identify(Description(record.path), None), cloud.respond)
        assert (answer.response.matches[0].landmark, answer.bits) == (record.landmark, 48)
    assert neural_index.manifest.features == "tiny.onnx"


def test_a_model_that_differs_from_the_indexs_is_refused(neural_index, city):
    cloud = Cloud(neural_index)

    def swapping(request):
        response = cloud.respond(request)
        if isinstance(response, pb.GetModelResponse):
            response.data = response.data[:-1] + b"\x7f"
        return response

    photo = Description(read_references(city.manifest)[0].path)
    with pytest.raises(PlacebitsError, match="does not match"):
        drive(Phone(PhoneSettings(), Storage()).identify(photo, None), swapping)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (b"not a model", "cannot load"),
        (onnx_model("out = Relu (image)", "float[N, 9]"), "N, 3, H, W"),
    ],
    ids=["junk", "not for images"],
)
def test_an_unusable_model_is_refused_before_any_work(city, tmp_path, model, message):
    (tmp_path / "bad.onnx").write_bytes(model)
    with pytest.raises(PlacebitsError, match=message):
        build_index(
            city.manifest, tmp_path / "index", BuildOptions(features=str(tmp_path / "bad.onnx"))
        )
    assert not (tmp_path / "index").exists()


def test_a_missing_extra_gives_the_install_command(city, tmp_path, monkeypatch):
    monkeypatch.setattr(extras, "find_spec", lambda module: None)
    with pytest.raises(PlacebitsError, match=r'pip install "\.\[neural\]"'):
        build_index(city.manifest, tmp_path / "index", BuildOptions(features="dinov2"))
