"""Differences in overrides."""

from dataclasses import replace

from fuzzydsl.model.catalogue import Choice
from fuzzydsl.model.model import Model
from fuzzydsl.model.rules import Block
from fuzzydsl.review.diff.changes import Change, differences, edited
from fuzzydsl.review.diff.rules import rule_changes
from fuzzydsl.review.diff.spelling import facts


def _convert_overrides_to_rules(model: Model) -> Model:
    """A model whose only rules are the overrides. Their names are written by hand, so it has no training record."""
    block = Block(Choice("block", "vote"), tuple(rule for _, rule in model.resolved_overrides))
    return replace(model, blocks=(block,), overrides=(), trained=None)


def _get_context_facts(model: Model, names: dict[str, str]) -> dict[str, str]:
    """The order and the connectives of the overrides in `names`, which maps their names to the new ones."""
    shared = {names[rule.name]: block for block, rule in model.overrides if rule.name in names}
    connectives = {f"{key} in {name}": block.method[key] for name, block in shared.items() for key in ("and", "or")}
    return facts({"order": list(shared), **connectives})


def get_override_changes(old: Model, new: Model, max_detail_count: int | None) -> list[Change]:
    if not (old.overrides or new.overrides):
        return []
    changes = rule_changes(_convert_overrides_to_rules(old), _convert_overrides_to_rules(new), max_detail_count)
    added = {change.name for change in changes if change.action == "added"}
    new_names = {rule.name: rule.name for _, rule in new.overrides if rule.name and rule.name not in added}
    former_names = {c.name: d.before for c in changes for d in c.details if d.what == "name" and d.before}
    old_names = {former_names.get(name, name): name for name in new_names}
    context = differences(_get_context_facts(old, old_names), _get_context_facts(new, new_names))
    return [change._replace(kind="override") for change in changes] + edited("override", "", "", context)
