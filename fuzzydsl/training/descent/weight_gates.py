"""Gates on Mamdani rules. They are the rules' weights, so they scale the firings and start fully open."""

from dataclasses import replace

import numpy as np

from fuzzydsl.model.catalogue import Choice
from fuzzydsl.model.model import Gates, Model


def add_rule_weights(model: Model) -> Model:
    """Gives each rule that is not fixed a weight, so that `fit` learns one."""
    return model.map_rules(lambda _, rule: rule if rule.fixed or rule.weight is not None else rule._replace(weight=1.0))


def record_weight_gates(model: Model, fit: Choice) -> Model:
    """Records the weights as the rules' gates, and omits those that are 1."""
    weights = np.array([1.0 if rule.weight is None else rule.weight for rule in model.rules])
    gates = model.gates or Gates(fit["gate_function"], fit["gate_features_in"])
    model = model.map_rules(lambda _, rule: rule._replace(weight=None) if rule.weight == 1 and not rule.fixed else rule)
    return replace(model, gates=gates._replace(rules=weights, rules_open=weights))
