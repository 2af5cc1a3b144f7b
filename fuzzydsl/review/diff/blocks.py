"""Differences in the methods of rule blocks."""

from collections.abc import Hashable

from fuzzydsl.model.model import Model
from fuzzydsl.model.rules import Block
from fuzzydsl.review.diff.changes import Change, Facts, differences, edited, pair_up
from fuzzydsl.review.diff.spelling import facts, options_of, spelled


def _block_facts(block: Block) -> Facts:
    return {"kind": block.kind} | options_of(block.method) | facts({"from": block.generator})


def block_key(block: Block) -> Hashable:
    return frozenset(_block_facts(block).items())


def block_changes(old: Model, new: Model) -> tuple[list[Change], dict[Hashable, Hashable]]:
    """The changes, and the block that each old one became. Blocks with the same method are one."""
    old_blocks, new_blocks = ([*{block_key(block): block for block in model.blocks}.values()] for model in (old, new))
    pairs, removed, added = pair_up(old_blocks, new_blocks, block_key, lambda block: block.kind, lambda _: True)
    changes = [Change("block", "removed", block.kind, text=spelled(block.method)) for block in removed]
    for before, after in pairs:
        changes += edited("block", after.kind, after.kind, differences(_block_facts(before), _block_facts(after)))
    changes += [Change("block", "added", block.kind, text=spelled(block.method)) for block in added]
    return changes, {block_key(before): block_key(after) for before, after in pairs}
