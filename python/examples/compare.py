"""Compares schemes by their speed and their bytes on the wire, and the methods of multiplication within each.

Every record has a key of its own and stays in device memory, so the times are those of the kernels. Every result is
checked. The table goes to standard output as CSV, and the plot to a file. It needs matplotlib.
"""

import argparse
import csv
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass, fields
from itertools import groupby
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

import tensorkem

DEFAULT_SCHEMES = ["ml-kem-768", "ctru-768", "saber", "sable", "florete", "ntruhps2048677", "lac192"]


@dataclass(frozen=True)
class Measurement:
    """The rates are in operations a second."""

    scheme: str
    method: str
    wire_bytes: int
    keygen: float
    encapsulate: float
    decapsulate: float

    @property
    def exchanges(self) -> float:
        """The rate of whole exchanges, each of which takes all three operations."""
        return 1 / (1 / self.keygen + 1 / self.encapsulate + 1 / self.decapsulate)


def median_seconds(call: Callable[[], object], runs: int) -> float:
    def once() -> float:
        start = time.perf_counter()
        call()
        return time.perf_counter() - start

    return statistics.median(once() for _ in range(runs))


def measure(engine: tensorkem.Engine, scheme: str, method: str, batch: int, runs: int) -> Measurement:
    kem = engine.with_method(method).kem(scheme)
    # These first calls load the kernels, and make the arrays that the timed calls fill again.
    public, secret = kem.keygen(batch, memory="device")
    ciphertexts, sent = kem.encapsulate(public)
    received = kem.decapsulate(secret, ciphertexts)
    calls: list[Callable[[], object]] = [
        lambda: kem.keygen(batch, out=(public, secret)),
        lambda: kem.encapsulate(public, out=(ciphertexts, sent)),
        lambda: kem.decapsulate(secret, ciphertexts, out=received),
    ]
    rates = [batch / median_seconds(call, runs) for call in calls]
    if received != sent:
        raise RuntimeError(f"{scheme} by {method} gave two different shared secrets")
    return Measurement(kem.name, method, kem.sizes.public_key + kem.sizes.ciphertext, *rates)


def plot_schemes(axes: Axes, defaults: Sequence[Measurement]) -> None:
    for index, each in enumerate(defaults):
        axes.scatter(each.wire_bytes, each.exchanges, color=f"C{index}", s=60)
        axes.annotate(each.scheme, (each.wire_bytes, each.exchanges), xytext=(6, 4), textcoords="offset points")
    axes.set(xlabel="bytes of a public key and a ciphertext", ylabel="key exchanges a second", yscale="log")
    axes.set_title("Schemes, each by its default method")
    axes.margins(0.2)
    axes.grid(which="both", alpha=0.25)


def plot_methods(axes: Axes, by_scheme: Sequence[Sequence[Measurement]]) -> None:
    for index, group in enumerate(by_scheme):
        labels = [f"{each.scheme}, {each.method}" for each in group]
        axes.barh(labels, [each.exchanges for each in group], color=f"C{index}", log=True)
    axes.set(xlabel="key exchanges a second", title="Methods")
    axes.invert_yaxis()
    axes.margins(y=0.01)


def plot(measurements: Sequence[Measurement], title: str, path: Path) -> None:
    by_scheme = [list(group) for _, group in groupby(measurements, key=lambda each: each.scheme)]
    figure = Figure(figsize=(13, max(5, len(measurements) / 4.5)), layout="constrained")
    figure.suptitle(title)
    plot_schemes(figure.add_subplot(1, 2, 1), [group[0] for group in by_scheme])
    plot_methods(figure.add_subplot(1, 2, 2), by_scheme)
    figure.savefig(path)


def positive(text: str) -> int:
    if (number := int(text)) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return number


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("schemes", nargs="*", default=DEFAULT_SCHEMES, help="names from tensorkem.schemes()")
    parser.add_argument("--backend", default="auto", help="auto, cuda or cpu")
    parser.add_argument("--batch", type=positive, help="records in a call; 65,536 on a GPU and 64 on the CPU")
    parser.add_argument("--runs", type=positive, default=5, help="timed calls, of which the median counts")
    parser.add_argument("--plot", type=Path, default=Path("comparison.svg"), help="the file to draw")
    arguments = parser.parse_args()

    try:
        engine = tensorkem.Engine(arguments.backend)
        kems = [engine.kem(name) for name in arguments.schemes]
    except tensorkem.Error as error:
        parser.error(str(error))
    on_cpu = engine.backend == "cpu"
    batch = arguments.batch or (64 if on_cpu else 65536)

    table, measurements = csv.writer(sys.stdout), []
    table.writerow(field.name for field in fields(Measurement))
    for kem in kems:
        # The CPU has only one way to multiply.
        for method in ["auto"] if on_cpu else kem.methods:
            measurements.append(measure(engine, kem.name, method, batch, arguments.runs))
            table.writerow(round(cell) if isinstance(cell, float) else cell for cell in astuple(measurements[-1]))
    plot(measurements, f"{engine.device_name}, batches of {batch:,}", arguments.plot)


if __name__ == "__main__":
    main()
