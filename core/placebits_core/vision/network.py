"""One vector a photo from an ONNX image model."""

import os
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from placebits_core.arrays import Bytes, Floats, unit
from placebits_core.errors import PlacebitsError
from placebits_core.extras import require_extra
from placebits_core.names import name_of
from placebits_core.stages import Stage
from placebits_core.vision.description import Description, Model
from placebits_proto import codebook_pb2 as pb

DEFAULT_SIDE_PX = 224  # for a model that takes any size
BLANK_RANGE = 8  # of 255: a photo with no more contrast than this shows nothing
IMAGENET_MEAN = np.array([0.485, 0.456, 0.406], np.float32) * 255
IMAGENET_STD = np.array([0.229, 0.224, 0.225], np.float32) * 255


@dataclass(frozen=True, eq=False)
class Network(Model[Floats]):
    """It is given the whole photo, resized, as ImageNet-normalised RGB, channels first.

    Of its first output we take a vector as it is, the first of a row of tokens, or the mean of a
    feature map.
    """

    onnx: bytes = field(repr=False)

    stages = (Stage.INFER,)

    def to_bytes(self) -> bytes:
        return pb.Model(network=self.onnx).SerializeToString()

    def describe(self, photo: Description) -> Floats:
        vector: Floats = photo.kept(self._recipe, lambda: (self.infer(photo.pixels()),))[0]
        return vector

    def infer(self, pixels: Bytes) -> Floats:
        (image,) = self._session.get_inputs()
        height, width = (
            side if isinstance(side, int) else DEFAULT_SIDE_PX for side in image.shape[2:]
        )
        resized = cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA)
        batch = ((resized - IMAGENET_MEAN) / IMAGENET_STD).transpose(2, 0, 1)[None]
        output = self._session.run(None, {image.name: batch})[0][0]
        vector = output.mean(axis=(1, 2)) if output.ndim == 3 else np.atleast_2d(output)[0]
        return unit(vector.astype(np.float32)) * (np.ptp(pixels) >= BLANK_RANGE)

    @cached_property
    def _recipe(self) -> str:
        return f"network {name_of(self.onnx).hex()}"

    @cached_property
    def _session(self) -> Any:
        require_extra("neural", "A neural model")
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = int(os.environ.get("OMP_NUM_THREADS", 0))
        try:
            session = onnxruntime.InferenceSession(self.onnx, options, ["CPUExecutionProvider"])
        except Exception as cause:  # ONNX Runtime's errors share no base class
            raise PlacebitsError(f"ONNX Runtime cannot load the model: {cause}") from None
        inputs = [
            (image.type, len(image.shape), image.shape[1:2]) for image in session.get_inputs()
        ]
        if inputs != [("tensor(float)", 4, [3])]:
            raise PlacebitsError("The model must take one float input of shape (N, 3, H, W).")
        return session
