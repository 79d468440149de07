"""A TFLite model, cut down to what some of its outputs depend on.

Two fifths of the landmark network's time go on a segmentation mask. Unpacking a model and packing
it again would take 45 ms at each start, so two of its lists are shortened where they lie.
"""

import struct
from typing import Any

from ai_edge_litert.schema_py_generated import Model

_OUTPUTS, _OPERATORS = 8, 10  # a subgraph's fields, by their places in its FlatBuffers vtable
_WORD = 4  # bytes


def pruned(weights: bytes, outputs: tuple[str, ...]) -> bytes:
    model = bytearray(weights)
    graph = Model.GetRootAs(model).Subgraphs(0)
    exits = [i for i in graph.OutputsAsNumpy() if graph.Tensors(int(i)).Name().decode() in outputs]
    needed, places = set(exits), list[int]()
    for layer in map(graph.Operators, reversed(range(graph.OperatorsLength()))):
        if needed.intersection(layer.OutputsAsNumpy()):
            needed.update(layer.InputsAsNumpy())
            places.insert(0, layer._tab.Pos)

    _refill(model, _list_start(graph, _OUTPUTS), exits)
    start = _list_start(graph, _OPERATORS)  # each entry is the distance from itself to its layer
    _refill(model, start, [place - (start + _WORD * n) for n, place in enumerate(places)])
    return bytes(model)


def _list_start(graph: Any, field: int) -> int:
    return int(graph._tab.Vector(graph._tab.Offset(field)))


def _refill(model: bytearray, start: int, values: list[int]) -> None:
    """A list's length is the word before its start."""
    struct.pack_into(f"<I{len(values)}i", model, start - _WORD, len(values), *values)
