"""Products, diagonals, solvers and Fourier transforms."""

from dataclasses import replace

import numpy as np

from elements import COMPLEX
from precision import MIXES, SUMS
from recipe import recipe

SOLVES = replace(MIXES, factor=10)


@recipe("MatMul BatchMatMul BatchMatMulV2", replace(SUMS, factor=3), 2)
def matmul(b, op):
    x = b.operand(op, 2, 2 if op == "MatMul" else 5)
    flags = b.flags(*(("transpose_a", "transpose_b") if op == "MatMul" else ("adj_x", "adj_y")))
    flip_x, flip_y = flags.values()
    matrix = [x.shape[-2 if flip_x else -1], b.size()]
    batch = b.broadcastable(x.shape[:-2]) if op == "BatchMatMulV2" else x.shape[:-2]
    return b.op(op, x, b.fresh(batch + (matrix[::-1] if flip_y else matrix), x.dtype), **flags)


@recipe("Einsum", replace(MIXES, factor=5), 3)
def einsum(b, op):
    sizes, dtype = {label: b.size(high=3) for label in "abcd"}, b.dtype(op)
    batch = b.shape(0, 2) if b.chance(0.3) else None
    terms, operands = [], []
    for _ in range(b.choice([1, 2, 2])):
        labels = [b.choice("abcd") for _ in range(b.between(0, 3))]
        shape = [sizes[label] for label in labels]
        if batch is not None:
            at = b.between(0, len(labels))
            labels[at:at], shape[at:at] = ["..."], b.broadcastable(batch)
        terms.append(labels)
        operands.append(b.fresh(shape, dtype))
    kept = b.shuffled([label for label in sorted(set(sum(terms, []))) if label == "..." or b.chance(0.6)])
    return b.op(op, operands, equation=f"{','.join(map(''.join, terms))}->{''.join(kept)}")


@recipe("Cross", MIXES, 0.5)
def cross(b, op):
    x = b.fresh([*b.shape(0, 2), 3], b.dtype(op))
    return b.op(op, x, b.like(x))


@recipe("MatrixBandPart")
def band(b, op):
    x, dtype = b.operand(op, 2), b.choice(["int32", "int64"])
    return b.op(op, x, *(b.given(b.between(-1, size), dtype) for size in x.least[-2:]))


@recipe("Diag DiagPart", weight=0.5)
def diagonal(b, op):
    return b.op(op, b.operand(op, 1, 2) if op == "Diag" else b.fresh(b.shape(1, 2) * 2, b.dtype(op)))


@recipe("MatrixDiagPartV3 MatrixSetDiagV3 MatrixDiagV3", weight=1.5)
def diagonals(b, op):
    x, align = b.operand(op, 2), b.choice(["LEFT_RIGHT", "RIGHT_LEFT", "LEFT_LEFT", "RIGHT_RIGHT"])
    rows, columns = x.least[-2:]
    k = b.const(sorted(b.between(1 - rows, columns - 1) for _ in range(b.between(1, 2))))
    padding = b.fresh([], x.dtype)
    part = b.op("MatrixDiagPartV3", x, k, padding, align=align)
    if op == "MatrixDiagV3":
        sizes = [b.scalar_size(size) if b.chance() else b.const(-1) for size in x.shape[-2:]]
        return b.op(op, b.like(part), k, *sizes, padding, align=align)
    return part if op == "MatrixDiagPartV3" else b.op(op, x, b.like(part), k, align=align)


def _well_conditioned(b, op):
    """Matrices with a heavy diagonal. Where the op pivots, their rows are shuffled."""
    dtype, size = b.dtype(op), b.size()

    def elements(shape, _):
        matrix = b.rng.uniform(-1, 1, shape) + (1j * b.rng.uniform(-1, 1, shape) if dtype in COMPLEX else 0)
        if op == "Cholesky":
            matrix = matrix @ matrix.conj().swapaxes(-1, -2)
        matrix = matrix + 5 * np.eye(shape[-1])
        return matrix if op in ("Cholesky", "MatrixTriangularSolve") else matrix[..., b.rng.permutation(shape[-1]), :]

    return b.fresh([*b.shape(0, 2), size, size], dtype, elements)


@recipe("Cholesky MatrixInverse MatrixDeterminant LogMatrixDeterminant", SOLVES, 0.5)
def factor(b, op):
    return b.ops(op, _well_conditioned(b, op), **(b.flags("adjoint") if op == "MatrixInverse" else {}))


@recipe("MatrixSolve MatrixTriangularSolve", SOLVES, 0.7)
def solve(b, op):
    matrix = _well_conditioned(b, op)
    batch = matrix.shape[:-2] if op == "MatrixSolve" else b.broadcastable(matrix.shape[:-2])
    flags = b.flags("adjoint") if op == "MatrixSolve" else b.flags("adjoint", "lower")
    return b.op(op, matrix, b.fresh([*batch, matrix.shape[-1], b.size()], matrix.dtype), **flags)


@recipe("Svd SelfAdjointEigV2", SOLVES, 0.3)
def spectrum(b, op):
    """The values only, since the vectors' signs are arbitrary."""
    return b.op(op, _well_conditioned(b, "Cholesky"), **{"compute_uv" if op == "Svd" else "compute_v": False})


@recipe("TridiagonalSolve", SOLVES, 0.5)
def tridiagonal(b, op):
    batch, size, dtype = b.shape(0, 1), b.size(1), b.dtype(op)
    bands = b.fresh([*batch, 3, size], dtype, lambda shape, _: b.rng.uniform(-1, 1, shape) + [[0], [4], [0]])
    return b.op(op, bands, b.fresh([*batch, size, b.size()], dtype), **b.flags("partial_pivoting"))


def _transform_rank(op):
    return int(op[-2]) if op.endswith("D") else 1


@recipe("FFT IFFT FFT2D IFFT2D FFT3D IFFT3D", replace(MIXES, single=True), 0.4)
def fourier(b, op):
    return b.op(op, b.operand(op, _transform_rank(op)))


@recipe("RFFT RFFT2D RFFT3D", replace(MIXES, single=True), 0.5)
def real_fourier(b, op):
    rank = _transform_rank(op)
    x = b.operand(op, rank, among=["float32", "float64"])
    lengths = b.const([b.between(1, size) for size in x.least[-rank:]])
    spectrum = b.op(op, x, lengths, Tcomplex="complex64" if x.dtype == "float32" else "complex128")
    return [spectrum, b.op(f"I{op}", spectrum, lengths, Treal=x.dtype)] if b.chance() else spectrum
