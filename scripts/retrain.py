"""Train the shipped network and Hopenet from nothing, in rounds. Run it again to resume.

DATA holds fairface/, pointing04/ and ict_face_model.npz. WORK gets network.onnx and hopenet.onnx.
"""

import argparse
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

LICENCE = "FairFace: CC BY 4.0; Pointing'04: any purpose, with citation"


def headwise(*arguments):
    words = [str(argument) for argument in arguments]
    print("headwise", shlex.join(words), flush=True)
    if status := subprocess.run([sys.executable, "-m", "headwise", *words]).returncode:
        sys.exit(status)


def synthesize(folder, options, seed, labeller):
    """Renders, and the photos that they are made from. Without a labeller, only near-frontal photos serve."""
    if not (folder / "labels.csv").exists():
        shutil.rmtree(folder, ignore_errors=True)
        data = options.data
        headwise(
            *("synthesize", data / "fairface", data / "pointing04", "-o", folder),
            *("--head-model", data / "ict_face_model.npz", "--count", options.renders, "--seed", seed),
            *("--degraded", 0.12, "--source", "FairFace", "--source", "Pointing'04", "--licence", LICENCE),
            *(("--labeller", labeller) if labeller else ()),
        )
    return folder, folder / "photos"


def main(options):
    work, last = options.work, options.init
    work.mkdir(exist_ok=True)
    for number in range(1, options.rounds + 1):
        model, final = work / f"network-{number}.onnx", number == options.rounds
        folder, common = work / f"set-{number}", ("--steps", options.steps, "--seed", number)
        if not model.exists():
            sets = synthesize(folder, options, number, last)
            start = ("--init", last, "--rate", 0.002) if last else ()
            crops = "--batch", options.batch, "--low-resolution", 0.1
            headwise("train", "network", *sets, "-o", model, *common, *crops, *start)
        if final and not (work / "hopenet.onnx").exists():
            sets = synthesize(folder, options, number, last)
            small = "--backbone", "test_resnet", "--side", 64, "--alpha", 0.01, "--batch", options.batch
            headwise("train", "hopenet", *sets, "-o", work / "hopenet.onnx", *common, *small)
        shutil.rmtree(folder, ignore_errors=True)
        last = model
    shutil.copy(last, work / "network.onnx")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("work", type=Path, metavar="WORK")
    parser.add_argument("--init", help="a network to go on from, or `shipped`")
    parser.add_argument("--rounds", type=int, default=4, help="each labels the photos with the last one's network")
    parser.add_argument("--renders", type=int, default=300_000, help="in each round")
    parser.add_argument("--steps", type=int, default=15_000, help="in each round")
    parser.add_argument("--batch", type=int, default=1024, help="faces in a step")
    main(parser.parse_args())
