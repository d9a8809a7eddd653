import sympy as sp

from derive.algebra.matrices.export import to_matrix_expr
from derive.model.shapes import shapes_of
from derive.model.statements import read_model
from derive.notation.parser import parse

SHAPES = shapes_of(read_model("y ~ MvNormal(X*w, cov=V)"))
N, d, c = sp.symbols("N d c")
X, V, y = sp.MatrixSymbol("X", N, d), sp.MatrixSymbol("V", N, N), sp.MatrixSymbol("y", N, 1)


def exported(text):
    return to_matrix_expr(parse(text), SHAPES).doit()


def test_products_keep_their_order():
    assert exported("inv(X'*X + c*I)*X'*y") == ((X.T * X + c * sp.Identity(d)).I * X.T * y).doit()


def test_numbers_made_of_matrices():
    assert exported("log(det(V)) + y[1]") == sp.log(sp.Determinant(V)) + sp.Symbol("y[1]")


def test_a_list_is_a_matrix():
    assert exported("[[1, 2], [3, 4]]") == sp.Matrix([[1, 2], [3, 4]])
