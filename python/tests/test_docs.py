"""The examples, the manual's code and the docstrings."""

import csv
import doctest
import inspect
import re
import subprocess
import sys
from pathlib import Path

import pytest

import tensorkem

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_code_on_a_page_runs(page, tmp_path):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    blocks = [block for block in blocks if "import torch" not in block]
    assert blocks
    subprocess.run([sys.executable, "-W", "error", "-c", "\n".join(blocks)], cwd=tmp_path, check=True)


def test_the_example_in_the_docstring_runs():
    assert doctest.testmod(tensorkem) == (0, 5)


def test_everything_public_has_a_docstring():
    modules = [tensorkem, tensorkem.derandomized, tensorkem.key_files, tensorkem.ring]
    items = [item for module in modules for name in module.__all__ if callable(item := getattr(module, name))]
    members = [getattr(item, name) for item in items if inspect.isclass(item) for name in vars(item) if name[0] != "_"]
    assert len(members) > 50
    assert [each for each in modules + items + members if not each.__doc__] == []


def test_the_comparison_prints_a_table_and_draws_it(engine, tmp_path):
    command = [
        sys.executable,
        ROOT / "python/examples/compare.py",
        "--backend",
        engine.backend,
        "--batch=1",
        "--runs=1",
    ]
    printed = subprocess.check_output([*command, "ML-KEM-512", "ctru-768"], cwd=tmp_path, text=True)
    rows = list(csv.DictReader(printed.splitlines()))
    methods = ["auto"] if engine.backend == "cpu" else engine.kem("ctru-768").methods
    assert [row["method"] for row in rows if row["scheme"] == "ctru-768"] == methods
    assert rows[0]["wire_bytes"] == "1568"
    assert f"ctru-768, {methods[-1]}" in (tmp_path / "comparison.svg").read_text()
