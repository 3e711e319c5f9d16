"""Reading an ONNX file as any trainer wrote it, into one plain form: a single graph that holds
its weights and computes in float32."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, external_data_helper, helper, inliner, numpy_helper, version_converter

from alight.errors import AlightError
from alight.util.files import MEBIBYTE, read_bytes
from alight_policies.graph import graphs_in
from alight_policies.runtime.metadata import METADATA_KEY
from alight_policies.runtime.sessions import LARGEST_FILE

PREFIX = "imported/"
"""Begins the name of each of the model's values, which keeps them apart from a policy's own."""
_OLDEST_OPSET = 11  # What a policy adds to the graph needs this one.
_NEWEST_OPSET = 21  # A robot's onnxruntime may know no later one.
_OTHER_FLOATS = (TensorProto.DOUBLE, TensorProto.FLOAT16, TensorProto.BFLOAT16)
_CHECKPOINTS = (b"PK\x03\x04", b"\x80", b"\x89HDF")  # How zip, pickle and HDF5 files begin.


def load_model(path: Path) -> onnx.ModelProto:
    content = read_bytes(path, "model", LARGEST_FILE)
    if content.startswith(_CHECKPOINTS):
        raise AlightError(
            f"model {path} is an archive or a trainer's checkpoint, and no ONNX file. Export its "
            "network, as with torch.onnx.export"
        )
    try:
        model = onnx.load_from_string(content)
        if any(each.key == METADATA_KEY for each in model.metadata_props):
            raise AlightError(f"{path} is a policy already. Use it as it is")
        if not model.graph.output:
            raise ValueError("it holds no network")
        _fold_in_weights(model, path)
        model = _in_usual_opset(inliner.inline_local_functions(model) if model.functions else model)
        _in_float32(model.graph)
        _prefix_names(model.graph)
    except AlightError:
        raise
    except Exception as error:  # Protobuf's, ONNX's and the disk's share no narrower base.
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise AlightError(f"cannot read model {path}: {cause}. Copy or export it again") from error
    return model


def _tensors(graph: onnx.GraphProto) -> Iterator[TensorProto]:
    for each in graphs_in(graph):
        yield from each.initializer
        yield from (x.t for node in each.node for x in node.attribute if x.HasField("t"))


def _fold_in_weights(model: onnx.ModelProto, path: Path) -> None:
    """Only from the model's own folder: a stranger's model must not copy other files into a
    policy, which is then passed on."""
    folder, room = path.resolve().parent, LARGEST_FILE - model.ByteSize()
    for tensor in filter(external_data_helper.uses_external_data, _tensors(model.graph)):
        place = external_data_helper.ExternalDataInfo(tensor)
        file = (folder / place.location.replace("\\", "/")).resolve()
        keeps = f"model {path} keeps its weights in {place.location!r}, which"
        if not file.is_relative_to(folder):
            raise AlightError(f"{keeps} lies outside its folder. Export it as one file")
        if not file.is_file():
            raise AlightError(f"{keeps} is missing. Put that file beside it, under that name")
        left = file.stat().st_size - (place.offset or 0)
        if not 0 <= (length := place.length or left) <= left:
            raise AlightError(f"{keeps} is too short. Copy that file again")
        if (room := room - length) < 0:
            raise AlightError(
                f"{keeps} is over the limit of {LARGEST_FILE // MEBIBYTE} MiB. Give a smaller one"
            )
        tensor.raw_data = np.fromfile(file, np.uint8, length, offset=place.offset or 0).tobytes()
        tensor.ClearField("data_location")
        tensor.ClearField("external_data")


def _in_usual_opset(model: onnx.ModelProto) -> onnx.ModelProto:
    opset = max(x.version for x in model.opset_import if x.domain in ("", "ai.onnx"))
    if opset < _OLDEST_OPSET:
        model = version_converter.convert_version(model, _OLDEST_OPSET)
    elif opset > _NEWEST_OPSET:
        with suppress(RuntimeError, version_converter.ConvertError):  # It needs the later one.
            model = version_converter.convert_version(model, _NEWEST_OPSET)
    domains = {"", "ai.onnx"} | {x.domain for each in graphs_in(model.graph) for x in each.node}
    used = [helper.make_opsetid(x.domain, x.version) for x in model.opset_import]
    used = [each for each in used if each.domain in domains]
    model.ClearField("opset_import")
    model.opset_import.extend(used)
    # Exporters state the newest version that they know, whatever the file needs.
    model.ir_version = max(helper.find_min_ir_version_for(used, ignore_unknown=True), 4)
    return model


def _in_float32(graph: onnx.GraphProto) -> None:
    """On a processor, onnxruntime lacks many operators for the other floats."""
    for tensor in _tensors(graph):
        if tensor.data_type in _OTHER_FLOATS:
            with np.errstate(over="ignore"):
                values = numpy_helper.to_array(tensor).astype(np.float32)
            tensor.CopyFrom(numpy_helper.from_array(values, tensor.name))
    for each in graphs_in(graph):
        each.ClearField("value_info")
        for value in (*each.input, *each.output):
            if value.type.tensor_type.elem_type in _OTHER_FLOATS:
                value.type.tensor_type.elem_type = TensorProto.FLOAT
        for attribute in (x for node in each.node for x in node.attribute):
            if attribute.name in ("to", "dtype") and attribute.i in _OTHER_FLOATS:
                attribute.i = TensorProto.FLOAT


def _prefix_names(graph: onnx.GraphProto) -> None:
    for each in graphs_in(graph):
        for value in (*each.input, *each.output, *each.initializer):
            value.name = PREFIX + value.name
        for node in each.node:
            node.ClearField("name")
            node.ClearField("doc_string")  # It and the next hold paths on the trainer's machine.
            node.ClearField("metadata_props")
            for names in (node.input, node.output):
                names[:] = [name and PREFIX + name for name in names]
