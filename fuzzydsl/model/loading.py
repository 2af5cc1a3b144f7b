"""Checks a spec and follows its `transfer`, the only file that a spec can have read."""

import hashlib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from fuzzydsl import limits
from fuzzydsl.model.check import check
from fuzzydsl.model.model import Model, Transferred
from fuzzydsl.resources import SPECS
from fuzzydsl.syntax.diagnostics import NOWHERE, Mistake, Source
from fuzzydsl.syntax.sources import read_source


def digest_of(source: Source) -> str:
    return f"sha256:{hashlib.sha256(source.text.encode()).hexdigest()[:16]}"


def _source_path(source: Source, written: str, is_given: bool) -> Path:
    """Relative to the spec. A path given as a param may also be relative to the working folder."""
    spec = Path(source.file)
    beside = spec.parent / written if spec.is_file() and spec.resolve().parent != SPECS.resolve() else Path(written)
    return Path(written) if is_given and not beside.exists() else beside


def files_read(source: Source, params: Mapping[str, Any] | None = None) -> list[Path]:
    """The files that a spec transfers from, the nearest first."""
    if "transfer" not in source.text.lower():
        return []
    files, model = [], load_model(source, params)
    while model.transferred:
        files.append(model.transferred.path)
        model = model.transferred.model
    return files


def load_model(source: Source, params: Mapping[str, Any] | None = None, chain: tuple[Path, ...] = ()) -> Model:
    """The model that a spec means. A transfer with an empty path is a recipe that waits for its source."""
    model = check(source, params)
    block = model.blocks[0]
    if not model.is_transfer or not block.generator or not (written := block.generator["source"]):
        return model
    at = block.source.source.span if block.source and block.source.source else NOWHERE

    def refusal(message: str, hint: str) -> Exception:
        return source.error([Mistake(at, message, hint)])

    is_given = any(str(value) == written for value in (params or {}).values())
    path = _source_path(source, written, is_given)
    chain = chain or (Path(source.file).resolve(),)
    if "\0" in written or not path.is_file():
        raise refusal(f"there is no file {path} to transfer from", "the path is relative to this spec")
    if len(chain) > limits.NESTING:
        raise refusal(f"this chain of transfers exceeds the limit of {limits.NESTING}", "name the last file of it")
    if path.resolve() in chain:
        cycle = " -> ".join(link.name for link in (*chain, path))
        raise refusal(f"these transfers go round in a cycle: {cycle}", "name a trained or hand-written model")
    text = read_source(path)
    origin = load_model(text, None, (*chain, path.resolve()))
    if origin.is_recipe:
        raise refusal(f"{path} is a recipe, with no rules to transfer yet", "train it first")
    return replace(
        origin,
        name=model.name or origin.name,
        # The rest of the text is the source's, so this spec's own lines go at its end.
        checks=origin.checks + tuple(replace(own, span=NOWHERE) for own in model.checks if own not in origin.checks),
        plan=model.plan,
        transferred=Transferred(path, digest_of(text), origin),
    )
