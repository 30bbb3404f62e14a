"""Writes a program as a GraphDef. Attributes that have defaults are left out unless a recipe set them.

The compiler orders inputs and outputs by name, so their numbers are padded.
"""

import tensorflow as tf
from tensorflow.python.framework.op_def_library import value_to_attr_value

from graph import Function, Node, Value, functions_of
from kernels import attributes_of, definition_of


def graph_def_of(main: Function) -> tf.compat.v1.GraphDef:
    graph = tf.compat.v1.GraphDef()
    graph.versions.producer = tf.version.GRAPH_DEF_VERSION
    for node in main.nodes:
        _write_node(graph.node.add(), node, _in_graph)
    for i, value in enumerate(main.results):
        _write_node(graph.node.add(), Node(f"output{i:02}", "Identity", [value], {}, None), _in_graph)
    for function in functions_of(main.nodes):
        _write_function(graph.library.function.add(), function)
    return graph


def _in_graph(value: Value) -> str:
    return f"{value.node.name}:{value.index}" if value.index else value.node.name


def _in_function(value: Value) -> str:
    if value.node.op == "Placeholder":
        return value.node.name
    outputs = definition_of(value.node.op).output_arg
    name, index = (outputs[0].name, value.index) if len(outputs) == 1 else (outputs[value.index].name, 0)
    return f"{value.node.name}:{name}:{index}"


def _write_function(proto, function: Function) -> None:
    proto.signature.name = function.name
    for value in function.arguments:
        proto.signature.input_arg.add(name=value.node.name, type=tf.as_dtype(value.dtype).as_datatype_enum)
    for node in function.nodes:
        if node.op != "Placeholder":
            _write_node(proto.node_def.add(), node, _in_function)
    for i, value in enumerate(function.results):
        proto.signature.output_arg.add(name=f"result{i}", type=tf.as_dtype(value.dtype).as_datatype_enum)
        proto.ret[f"result{i}"] = _in_function(value)


def _write_node(proto, node: Node, spell) -> None:
    definition = definition_of(node.op)
    proto.name, proto.op = node.name, node.op
    proto.input.extend(map(spell, node.inputs))
    attrs = attributes_of(node.op, node.operands, node.attrs)
    for attr in definition.attr:
        if attr.name in attrs:
            value = _plain(attrs[attr.name], attr.type)
            proto.attr[attr.name].CopyFrom(value_to_attr_value(value, attr.type, attr.name))


def _plain(value, kind: str):
    if kind == "tensor":
        return tf.make_tensor_proto(value)
    if kind == "func":
        return value.name
    return [function.name for function in value] if kind == "list(func)" else value
