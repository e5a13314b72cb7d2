"""A seeded run of the plain kernels gives the numbers that release 0.1 gave.

To write the fixture, run this file as a script with that release installed.
"""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
import torch

from convpgds.cli.main import main

FIXTURES = Path(__file__).parents[1] / "fixtures"
STORED = FIXTURES / "seeded_0_1.json"
METHODS = ["hybrid", "sgmcmc", "gibbs"]
SETTINGS = [
    f"data.path={FIXTURES / 'checkpoint_v1' / 'data.csv'}",
    *("backend=reference", "seed=3", "model.filters=4", "trainer.max_steps=3"),
    *("start=random", "word_vectors=null"),  # an SVD's signs depend on the machine
    *("evaluation.burn_in=0", "evaluation.sweeps=1", "evaluation.baseline=false"),
    *(f"encoder.{name}_size=8" for name in ("embedding", "hidden", "context")),
]


def norms_after(method, out):
    assert main(["train", f"inference={method}", f"out={out}", *SETTINGS]) == 0
    model = torch.load(Path(out, "checkpoints", "last.ckpt"), weights_only=True)["model"]
    return {name: float(tensor.double().norm()) for name, tensor in model.items()}


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
def test_a_seeded_run_is_as_released(method, tmp_path):
    norms = norms_after(method, tmp_path)
    for name, expected in json.loads(STORED.read_bytes())[method].items():
        np.testing.assert_allclose(norms[name], expected, rtol=1e-4, atol=1e-6, err_msg=name)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        results = {method: norms_after(method, Path(scratch, method)) for method in METHODS}
    STORED.write_text(json.dumps(results, indent=1) + "\n", "utf-8")
