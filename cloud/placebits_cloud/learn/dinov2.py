"""DINOv2-small (Oquab et al. 2023) as an ONNX model.

Its makers publish weights only. The network is a plain vision transformer, so writing out its
graph takes fewer lines than exporting it, and spares the building machine PyTorch.
"""

import cv2
import numpy as np

from placebits_core.arrays import Floats
from placebits_core.caching import keep, recall
from placebits_core.errors import PlacebitsError
from placebits_core.files import cache_folder

REPOSITORY = "facebook/dinov2-small"
SIDE_PX, PATCH_PX, WIDTH, HEADS, LAYERS = 224, 14, 384, 6, 12

STEM = """
    patches = Conv <strides = [{patch}, {patch}]> (image, patch_weight, patch_bias)
    flat = Reshape (patches, flat_shape)
    row = Transpose <perm = [0, 2, 1]> (flat)
    tokens = Concat <axis = 1> (class_token, row)
    x0 = Add (tokens, positions)
"""
LINEAR = """
    {to}_product = MatMul ({of}, {to}_weight)
    {to} = Add ({to}_product, {to}_bias)
"""
NORM = """
    {to} = LayerNormalization <epsilon = 1e-6> ({of}, {to}_weight, {to}_bias)
"""
ATTENTION = """
    heads{n} = Reshape (qkv{n}, heads_shape)
    stacked{n} = Transpose <perm = [0, 2, 1, 3]> (heads{n})
    q{n}, k{n}, v{n} = Split <axis = 1, num_outputs = 3> (stacked{n})
    keys{n} = Transpose <perm = [0, 1, 3, 2]> (k{n})
    logits{n} = MatMul (q{n}, keys{n})
    shares{n} = Softmax (logits{n})
    mixed{n} = MatMul (shares{n}, v{n})
    by_token{n} = Transpose <perm = [0, 2, 1, 3]> (mixed{n})
    attended{n} = Reshape (by_token{n}, tokens_shape)
"""


def dinov2_onnx() -> bytes:
    """Downloaded and converted on first use."""
    where = cache_folder("models"), f"dinov2-small-{SIDE_PX}", REPOSITORY
    if not (model := recall(*where)):
        keep(*where, model := convert(_download()))
    return model


def _download() -> dict[str, Floats]:
    from huggingface_hub import hf_hub_download
    from safetensors.numpy import load_file

    try:
        return load_file(hf_hub_download(REPOSITORY, "model.safetensors"))
    except Exception as cause:  # from the hub, its HTTP library or the disk
        raise PlacebitsError(
            f"Cannot download {REPOSITORY} from huggingface.co: {cause}. Check the connection, or "
            "give --features the path of an ONNX model."
        ) from None


def convert(weights: dict[str, Floats]) -> bytes:
    from onnx import numpy_helper, parser

    nodes, constants = STEM.format(patch=PATCH_PX), _stem_constants(weights)
    for n in range(LAYERS):
        nodes += (
            NORM.format(of=f"x{n}", to=f"norm{n}")
            + LINEAR.format(of=f"norm{n}", to=f"qkv{n}")
            + ATTENTION.format(n=n)
            + LINEAR.format(of=f"attended{n}", to=f"heard{n}")
            + f"y{n} = Add (x{n}, heard{n})"
            + NORM.format(of=f"y{n}", to=f"renorm{n}")
            + LINEAR.format(of=f"renorm{n}", to=f"wide{n}")
            + f"active{n} = Gelu (wide{n})"
            + LINEAR.format(of=f"active{n}", to=f"narrow{n}")
            + f"x{n + 1} = Add (y{n}, narrow{n})"
        )
        constants |= _layer_constants(weights, n)
    nodes += NORM.format(of=f"x{LAYERS}", to="features")
    model = parser.parse_model(
        f'<ir_version: 9, opset_import: ["": 20]> dinov2 (float[1, 3, {SIDE_PX}, {SIDE_PX}] image)'
        f" => (float[1, ?, {WIDTH}] features) {{{nodes}}}"
    )
    model.graph.initializer.extend(numpy_helper.from_array(v, k) for k, v in constants.items())
    return bytes(model.SerializeToString())


def _stem_constants(weights: dict[str, Floats]) -> dict[str, Floats]:
    # Positions were learnt for 37 × 37 patches, and are resampled to ours.
    of_class, of_patches = np.split(weights["embeddings.position_embeddings"][0], [1])
    planes, side = of_patches.T.reshape(WIDTH, 37, 37), SIDE_PX // PATCH_PX
    resized = [cv2.resize(plane, (side, side), interpolation=cv2.INTER_CUBIC) for plane in planes]
    return {
        "patch_weight": weights["embeddings.patch_embeddings.projection.weight"],
        "patch_bias": weights["embeddings.patch_embeddings.projection.bias"],
        "class_token": weights["embeddings.cls_token"],
        "positions": np.vstack([of_class, np.reshape(resized, (WIDTH, -1)).T]),
        "features_weight": weights["layernorm.weight"],
        "features_bias": weights["layernorm.bias"],
        "flat_shape": np.array([1, WIDTH, -1]),
        "heads_shape": np.array([1, -1, 3 * HEADS, WIDTH // HEADS]),
        "tokens_shape": np.array([1, -1, WIDTH]),
    }


def _layer_constants(weights: dict[str, Floats], n: int) -> dict[str, Floats]:
    """One layer's weights, with the attention's scale and the layer scales folded in."""
    constants: dict[str, Floats] = {}
    scale1, scale2 = (weights[f"encoder.layer.{n}.layer_scale{i}.lambda1"] for i in (1, 2))
    for part in ("weight", "bias"):
        own = {
            name.removeprefix(f"encoder.layer.{n}.").removesuffix(f".{part}"): tensor.T
            for name, tensor in weights.items()
        }
        query, key, value = (
            own[f"attention.attention.{role}"] for role in ("query", "key", "value")
        )
        layer = {
            "norm": own["norm1"],
            "qkv": np.concatenate([query * (WIDTH // HEADS) ** -0.5, key, value], axis=-1),
            "heard": own["attention.output.dense"] * scale1,
            "renorm": own["norm2"],
            "wide": own["mlp.fc1"],
            "narrow": own["mlp.fc2"] * scale2,
        }
        constants |= {f"{name}{n}_{part}": tensor for name, tensor in layer.items()}
    return constants
