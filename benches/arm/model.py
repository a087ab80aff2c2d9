#!/usr/bin/env python3
"""Compares the NEON kernels with the portable ones on llvm-mca's models of ARM processors.

qemu lists the instructions that each kernel runs, and llvm-mca counts their cycles. The model
has no cache misses and no wrong guesses of a branch. Prints a table in Markdown.

Needs Rust for aarch64-unknown-linux-gnu, that system's gcc and binutils, qemu-aarch64 and llvm-mca.
"""

import argparse
import os
import re
import subprocess
import tempfile
from pathlib import Path

TARGET = "aarch64-unknown-linux-gnu"
PROCESSORS = ("neoverse-n1", "neoverse-v1", "neoverse-v2", "apple-m1")


def output_of(*command: str | Path, given: str | None = None) -> str:
    return subprocess.run(
        command, input=given, stdout=subprocess.PIPE, text=True, check=True
    ).stdout


def build(directory: Path) -> Path:
    """Linked statically, so that the addresses in the trace are those in the file."""
    os.environ["RUSTFLAGS"] = (
        "-C linker=aarch64-linux-gnu-gcc -C target-feature=+crt-static"
    )
    manifest = Path(__file__).with_name("Cargo.toml")
    place = ("--manifest-path", str(manifest), "--target-dir", str(directory))
    output_of("cargo", "build", "--quiet", "--release", "--target", TARGET, *place)
    return directory / TARGET / "release/kernels"


def instructions(program: Path) -> tuple[dict[int, str], int]:
    """The instruction at each address, and the address of `mark`."""
    listing = output_of(
        "aarch64-linux-gnu-objdump", "-d", "--no-show-raw-insn", program
    )
    found = {}
    for address, text in re.findall(r"^ +([0-9a-f]+):\t(.*)$", listing, re.MULTILINE):
        text = re.sub(r"[0-9a-f]+ <.*", "target", text.split("//")[0])
        # The model charges a call 100 cycles, but the trace has the callee's own instructions.
        found[int(address, 16)] = re.sub(r"^bl", "b", text)
    [mark] = re.findall(r"^([0-9a-f]+) <mark>:", listing, re.MULTILINE)
    return found, int(mark, 16)


def traces(program: Path, log: Path) -> dict[tuple[str, ...], str]:
    """What ran between each two marks, by the kernel and its path."""
    listing, mark = instructions(program)
    # A processor without SVE, which the C library would otherwise copy with.
    qemu = ("qemu-aarch64", "-cpu", "neoverse-n1", "-singlestep")
    names = output_of(*qemu, "-d", "exec,nochain", "-D", log, program)
    stretches: list[list[str]] = [[]]
    for counter in re.findall(r"\[[0-9a-f]+/([0-9a-f]+)/", log.read_text()):
        if int(counter, 16) == mark:
            stretches.append([])
        stretches[-1].append(listing.get(int(counter, 16), "nop"))
    marked = zip(names.splitlines(), stretches[1::2], strict=True)
    return {tuple(name.split("\t")): "\n".join(stretch) for name, stretch in marked}


def cycles(mca: str, processor: str, trace: str) -> int:
    model = (
        "-mtriple=aarch64",
        f"-mcpu={processor}",
        "-iterations=1",
        "-all-views=false",
    )
    report = output_of(mca, *model, "-summary-view", given=trace + "\n")
    return int(re.findall(r"Total Cycles: +(\d+)", report)[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mca", default="llvm-mca", help="from LLVM 19 or later")
    mca = parser.parse_args().mca
    with tempfile.TemporaryDirectory() as directory:
        traced = traces(build(Path(directory)), Path(directory, "log"))
    versions = [
        output_of("rustc", "-V").strip(),
        output_of(mca, "--version").splitlines()[0],
    ]
    print(
        f"A model's cycles, portable / NEON; not a measurement. {'; '.join(versions)}.\n"
    )
    print("| Kernel | " + " | ".join(PROCESSORS) + " |")
    print("| --- " * (1 + len(PROCESSORS)) + "|")
    for kernel in dict.fromkeys(kernel for kernel, _ in traced):
        cells = []
        for processor in PROCESSORS:
            plain, neon = (
                cycles(mca, processor, traced[kernel, way])
                for way in ("portable", "neon")
            )
            cells.append(f"{plain} / {neon} = {plain / neon:.2f}")
        print(f"| {kernel} | " + " | ".join(cells) + " |")


if __name__ == "__main__":
    main()
