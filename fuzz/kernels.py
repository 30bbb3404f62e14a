"""TensorFlow's CPU kernels, called one op at a time."""

from functools import cache

import numpy as np
import tensorflow as tf
from tensorflow.python.eager import context, execute
from tensorflow.python.framework import kernels, op_def_registry

from elements import ALL
from precision import Unfit

definition_of = cache(op_def_registry.get)


@cache
def types_of(op: str) -> tuple[str, ...]:
    """The element types that the op has CPU kernels for."""
    types = [attr for attr in definition_of(op).attr if attr.type == "type" and attr.name != "Tidx"]
    attr = next((attr for attr in types if attr.name in ("T", "Tparams")), types[0] if types else None)
    if op.startswith("StatelessRandom") or op == "Range":
        attr = next(attr for attr in definition_of(op).attr if attr.type == "type")
    if attr is None:
        return (tf.as_dtype(definition_of(op).input_arg[0].type).name,)
    allowed = _names(attr.allowed_values) or set(ALL)
    served = set()
    for kernel in kernels.get_registered_kernels_for_op(op).kernel:
        if kernel.device_type == "CPU" and not kernel.label:
            own = [_names(it.allowed_values) for it in kernel.constraint if it.name == attr.name]
            served |= own[0] if own else allowed
    return tuple(name for name in ALL if name in allowed & served)


def _names(values) -> set[str]:
    return {tf.as_dtype(number).name for number in values.list.type}


def attributes_of(op: str, operands: list, attrs: dict) -> dict:
    """The attributes, with the types and counts that the operands imply."""
    implied = {}
    for argument, operand in zip(definition_of(op).input_arg, operands, strict=True):
        types = [tf.as_dtype(it.dtype) for it in (operand if isinstance(operand, list) else [operand])]
        implied |= {argument.type_attr: types[0], argument.number_attr: len(types), argument.type_list_attr: types}
    return {name: value for name, value in (implied | attrs).items() if name}


def run(op: str, operands: list, attrs: dict) -> list:
    """Results are arrays, but a tensor list stays a tensor."""
    definition, attrs = definition_of(op), attributes_of(op, operands, attrs)
    types = {attr.name: attr.default_value.type for attr in definition.attr if attr.type == "type"}
    attrs = types | attrs
    pairs = [(name, tf.as_dtype(value).as_datatype_enum if name in types else value) for name, value in attrs.items()]
    count = sum(attrs[output.number_attr] if output.number_attr else 1 for output in definition.output_arg)
    inputs = [tf.convert_to_tensor(operand) for operand in tf.nest.flatten(operands)]
    try:
        results = execute.quick_execute(op, count, inputs, sum(pairs, ()), context.context())
    except tf.errors.OpError as error:
        raise Unfit from error
    return [it if it.dtype == tf.variant else np.asarray(it.numpy()) for it in results]
