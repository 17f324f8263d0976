"""Products of polynomials, and of matrices of them, which `Engine.multiply` works out in batches."""

from tensorkem._native import Operand, PreparedOperand, Product, Ring

__all__ = ["Operand", "PreparedOperand", "Product", "Ring"]
