"""The state of a run's `fit` steps, and its text form for the `trained(...)` line of an interrupted model.

A run is deterministic, so resuming repeats the recipe from its start and has each `fit` restore its checkpoint in place
of the epochs that it has completed. That rebuilds the state that a model's text lacks, such as gates and `Run.trail`.
"""

import base64
import json
import zlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fuzzydsl.errors import FuzzyError

type ParameterVector = NDArray[np.float32]

_VECTOR_FIELDS = ("latest", "returned")


class FitCheckpoint(NamedTuple):
    # Identifies the parameters that the step started from. See `compute_checksum`.
    initial_checksum: float
    # The parameters after the last epoch, and those of `returned_epoch`.
    latest: ParameterVector
    returned: ParameterVector
    returned_epoch: int
    # The history's entry for each completed epoch.
    epochs: list[dict[str, float]]
    rng_state: dict[str, Any]
    schedule_state: dict[str, Any]

    def starts_from(self, initial: ParameterVector) -> bool:
        """Whether the step started from these parameters, up to the rounding errors of another machine."""
        difference = abs(compute_checksum(initial) - self.initial_checksum)
        return len(initial) == len(self.latest) and difference <= 1e-4 * float(np.linalg.norm(initial))


def compute_checksum(parameters: ParameterVector) -> float:
    """A projection that depends on each value and its index, and, unlike a hash, is continuous."""
    return float((parameters * np.cos(np.arange(len(parameters)))).sum())


def encode_checkpoints(checkpoints: Sequence[FitCheckpoint]) -> str:
    """Compressed JSON, in base 64."""
    entries = [
        checkpoint._asdict()
        | {name: getattr(checkpoint, name).astype("<f4").tobytes().hex() for name in _VECTOR_FIELDS}
        for checkpoint in checkpoints
    ]
    # The fastest level, since a process may have only seconds between SIGTERM and SIGKILL.
    return base64.b64encode(zlib.compress(json.dumps(entries).encode(), 1)).decode()


def decode_checkpoints(text: str) -> list[FitCheckpoint]:
    try:
        return [
            FitCheckpoint(**entry | {name: np.frombuffer(bytes.fromhex(entry[name]), "<f4") for name in _VECTOR_FIELDS})
            for entry in json.loads(zlib.decompress(base64.b64decode(text)))
        ]
    except (ValueError, TypeError, KeyError, zlib.error) as error:
        raise FuzzyError(
            f"the checkpoint in the trained(...) line is corrupt ({error}); train without --resume"
        ) from None
