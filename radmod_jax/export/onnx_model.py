"""An ONNX model on real I/Q. It scans through the batch, so its memory does not grow with it."""

from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
import onnxruntime
from jax import Array
from onnx import helper

from radmod_jax.errors import RadmodError
from radmod_jax.export.subject import METADATA_KEY, Subject
from radmod_jax.export.to_onnx.graph import Graph
from radmod_jax.export.to_onnx.translation import inline, scan

_OPSET, _IR_VERSION = 18, 8


def serialise(subject: Subject) -> bytes:
    def of_pairs(iq: Array, length: Array) -> list[Array]:
        return [subject.probabilities(iq[:, 0], iq[:, 1], length)]

    graph = Graph()
    inputs = [graph.input((1, subject.samples, 2), np.float32, "iq"), graph.input((1,), np.int32, "lengths")]
    outputs = scan(graph, lambda body, *signal: inline(body, of_pairs, *signal), [], inputs, 1)
    model = as_model(graph.finished(outputs, ["probabilities"]))
    for value in (*model.graph.input, *model.graph.output):
        value.type.tensor_type.shape.dim[0].dim_param = "batch"
    description = subject.description(
        inputs={"iq": f"float32[batch, {subject.samples}, 2]", "lengths": "int32[batch]"},
        outputs={"probabilities": f"float32[batch, {len(subject.classifier.classes)}]"},
    )
    helper.set_model_props(model, {METADATA_KEY: description})
    return model.SerializeToString()


def as_model(graph: onnx.GraphProto) -> onnx.ModelProto:
    opsets = [helper.make_opsetid("", _OPSET)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION, producer_name="radmod")


def description(contents: bytes) -> str:
    return {entry.key: entry.value for entry in onnx.load_from_string(contents).metadata_props}[METADATA_KEY]


def runner(contents: bytes, subject: Subject) -> Callable[[np.ndarray, np.ndarray], Any]:
    try:
        session = onnxruntime.InferenceSession(contents, providers=["CPUExecutionProvider"])
    except Exception as error:  # its errors share no narrower class
        cause = str(error).partition("\n")[0][:300]
        raise RadmodError(f"ONNX Runtime cannot run this model ({cause}); use --format stablehlo") from error
    return lambda iq, lengths: session.run(
        None, {"iq": np.stack([iq.real, iq.imag], -1), "lengths": lengths}
    )[0]
