"""Names for the generated rules of a retrained model, which keep those of the rules that survive."""

import re

from fuzzydsl.model.finishing import free_names
from fuzzydsl.model.model import Model
from fuzzydsl.model.rules import Rule
from fuzzydsl.review.diff.blocks import block_changes
from fuzzydsl.review.diff.pairing import RuleMatcher
from fuzzydsl.review.diff.variables import variable_changes, with_names
from fuzzydsl.syntax import tree

_GENERATED_NAME = re.compile(r"r([0-9]{1,9})")


def _has_written_name(rule: Rule) -> bool:
    return bool(rule.source and rule.source.name)


def _find_surviving_names(previous: Model, model: Model) -> dict[str, str]:
    """For each generated name in `model`, the name of the same rule in `previous`, unless the spec now writes it."""
    # A generated name is only a rank, so it must not influence the pairing.
    unnamed = model.map_rules(lambda _, rule: rule if _has_written_name(rule) else rule._replace(name=None))
    written_names = unnamed.rule_names
    pairs = RuleMatcher(previous, unnamed).pair_rules(block_changes(previous, model)[1]).pairs
    return {
        name: before.rule.name
        for before, after in pairs
        if (name := model.rules[after.number].name) and name not in written_names
        if before.rule.name and before.rule.name not in written_names and before.rule.fixed <= after.rule.fixed
    }


def choose_rule_names(previous: Model, model: Model) -> dict[str, str]:
    """The replacement for each generated rule name of `model`. Empty if `previous` predicts none of its outputs."""
    generated = [rule.name for rule in model.rules if rule.name and not _has_written_name(rule)]
    if not generated or {output.name for output in previous.outputs}.isdisjoint(o.name for o in model.outputs):
        return {}
    names = _find_surviving_names(with_names(previous, variable_changes(previous, model)[1]), model)
    # A `fires most` claim on a name that no rule inherits refers to the rule that training gave that name.
    claims = (claim for check in model.checks if isinstance(check, tree.Expect) for claim in check.claims)
    claimed = {claim.name.text for claim in claims if claim.value is None}.intersection(generated)
    while unassigned := claimed.difference(names.values()):
        names |= {name: name for name in unassigned}
    # Numbering on from the highest also avoids most names that earlier versions retired.
    numbers = (int(match[1]) for name in previous.rule_names if (match := _GENERATED_NAME.fullmatch(name)))
    taken = [*names.values(), *model.rule_names.difference(generated)]
    unused_names = free_names("r", taken, max(numbers, default=0) + 1)
    return {name: names.get(name) or next(unused_names) for name in generated}
