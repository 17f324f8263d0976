"""Products of polynomials, and of matrices of them, which `Engine.multiply` works out in batches."""

from tensorkem._native import Operand, Product, Ring

__all__ = ["Operand", "Product", "Ring"]
