"""Builds with maturin, and with the GPU kernels wherever they can be compiled.

Where they cannot, the package still works on the CPU. pip shows a build's output only with `--verbose`, so
`Engine()` warns of that too.
"""

import os
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import maturin
from maturin import (
    get_requires_for_build_editable,
    get_requires_for_build_wheel,
    prepare_metadata_for_build_editable,
    prepare_metadata_for_build_wheel,
)

__all__ = [
    "build_editable",
    "build_wheel",
    "get_requires_for_build_editable",
    "get_requires_for_build_wheel",
    "prepare_metadata_for_build_editable",
    "prepare_metadata_for_build_wheel",
]

Settings = Mapping[str, Any] | None


def with_kernels(settings: Settings) -> Settings:
    """Adds the feature `cuda`, if `./dev` finds or installs the source of Rust's library, which the kernels need."""
    dev = Path(__file__).resolve().parent.parent / "dev"
    found = subprocess.run([dev, "rust-src"], stdout=subprocess.PIPE, text=True, check=False)
    if found.returncode != 0:
        print("warning: tensorkem is being built WITHOUT ITS GPU KERNELS, for the reason above", file=sys.stderr)
        return settings
    os.environ["RUST_SRC_PATH"] = found.stdout.strip()
    return {**(settings or {}), "maturin.build-args": [*maturin.get_maturin_pep517_args(settings), "--features=cuda"]}


def build_wheel(wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None) -> str:
    return maturin.build_wheel(wheel_directory, with_kernels(config_settings), metadata_directory)


def build_editable(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    return maturin.build_editable(wheel_directory, with_kernels(config_settings), metadata_directory)
