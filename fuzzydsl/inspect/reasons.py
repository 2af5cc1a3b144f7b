"""An explanation, laid out for a reader."""

from collections.abc import Iterator
from typing import Any

from fuzzydsl.errors import listing
from fuzzydsl.inspect.findings import Findings
from fuzzydsl.inspect.page import Code, Grid, Heading, Note, Page
from fuzzydsl.inspect.wording import column_titles, counted, figure, percent

_MOST_CLASSES = 3
_MOST_VALUES = 15
_CAUSES = {
    "default": "the output's default",
    "layer_norm": "the output's mean, for the weight that the layer norm leaves over",
    "log_link": "where the factors of the log link start from",
    "bisector": "the step from the centroid to the bisector",
    "clip": "clipping to the output's range",
}
_NO_RESULT_CAUSES = {
    "no_firing": "No rule fires",
    "zero_weight": "The rules that fire have weight 0",
    "no_area": "The conclusions of the rules that fire have no area inside the output's range",
    "cancelled": "The conclusions of the rules that fire cancel, or have no area inside the output's range",
}


def _value(value: float | str | None) -> str:
    return value if isinstance(value, str) else figure(value, 6)


def _limit(limit: dict[str, Any] | None) -> str:
    if limit is None:
        return ""
    at = "" if limit.get("value") is None else f" at {_value(limit['value'])}"
    return f"{limit['condition']} ({figure(limit['degree'], 3)}{at})"


def _headline(entries: dict[str, Any]) -> Page:
    name, prediction = entries["output"], entries["prediction"]
    cause = _NO_RESULT_CAUSES.get(entries["no_result_cause"], "The result is not a number")
    if prediction is None:
        return [Heading(f"{name} has no value"), Note(f"{cause}, and the output has no default.")]
    if isinstance(prediction, str) and "probabilities" not in entries:
        page: Page = [Heading(f"{name} is {prediction}"), Note(f"{cause}, so there are no probabilities.")]
    elif "probabilities" not in entries:
        page = [Heading(f"{name} = {_value(prediction)} {entries['unit'] or ''}".rstrip())]
    else:
        likeliest = sorted(entries["probabilities"].items(), key=lambda pair: -pair[1])
        chances = listing((f"{label} {percent(chance)}" for label, chance in likeliest), 5)
        page = [Heading(f"{name} is {prediction}"), Note(f"Probabilities: {chances}.")]
        lead = "Without an override, the" if entries["override"] else "The"
        page += [Note(f"{lead} answer is {c} from {percent(p)} up.") for c, p in (entries["threshold"] or {}).items()]
    if override := entries["override"]:
        notes = [f"The override {override['rule']} decides the class: {override['text']}."]
        if without := override["prediction_without"]:
            notes.append(f"The {'default' if entries['no_rule_fired'] else 'rules'} alone would give {without}.")
        page.insert(1, Note(" ".join(notes)))
    elif entries["no_rule_fired"]:
        page.append(Note(f"{cause}, so this is the output's default."))
    if entries.get("label"):
        page.append(Note(f"The row's own label is {entries['label']}."))
    return page


class _Ledger:
    """The table of one output's contributions: one column for a number, or one for each class that matters."""

    def __init__(self, entries: dict[str, Any]) -> None:
        self._entries, self._rules = entries, entries["rules"]
        self._classes = list(entries.get("scores", ()))
        if len(self._classes) > _MOST_CLASSES:
            self._classes = [entries["prediction"], entries["runner_up"]]
        self._has_amounts = "scores" in entries or isinstance(entries["prediction"], float)
        self._keys = [key for key in ("firing", "strength", "phase", "factor") if key in self._rules[0]]
        if all(rule["firing"] == rule["strength"] for rule in self._rules):
            self._keys.remove("strength")

    def _amounts(self, part: Any) -> list[str]:
        if not self._has_amounts:
            return []
        return [figure(part[label]) for label in self._classes] or [figure(part)]

    def _line(self, name: str, part: Any, meaning: str) -> list[str | Code]:
        return [name, *[""] * len(self._keys), *self._amounts(part), "", meaning]

    def grid(self) -> Grid:
        entries = self._entries
        rows: list[list[str | Code]] = []
        for rule in self._rules:
            figures = [*(figure(rule[key], 3) for key in self._keys), *self._amounts(rule["contribution"])]
            rows.append([rule["rule"], *figures, Code(_limit(rule["limited_by"])), Code(rule["text"])])
        for cause, part in entries["adjustments"].items():
            rows.append(self._line("", part, _CAUSES.get(cause) or counted(entries["other_rules"], "more rule")))
        amounts = []
        if self._has_amounts:
            rows.append(self._line("total", entries.get("scores", entries["prediction"]), ""))
            amounts = [f"to {label}" for label in column_titles(self._classes)] or ["adds"]
        titles = ["rule", *self._keys, *amounts, "limited by", ""]
        return Grid(titles, rows, text_columns=(0, len(titles) - 2, len(titles) - 1))


class Explanation(Findings):
    def _notes(self) -> Iterator[str]:
        values = self["inputs"] | {entry["input"]: entry["label"] for entry in self["unseen"]}
        if given := [f"{name} = {_value(value)}" for name, value in values.items() if value is not None]:
            yield f"Given: {listing(given, _MOST_VALUES)}."
        if unlisted := [f"{one['input']} = {one['label']} is read as {one['read_as']}" for one in self["unseen"]]:
            yield f"Not a listed category: {listing(unlisted, _MOST_VALUES)}."
        if tested := self["is_missing"]:
            yield f"Empty, so 'is missing' holds: {listing(tested, _MOST_VALUES)}."
        if unmatched := [one["input"] for one in self["missing"] if not one["skipped"] and one["filled_with"] is None]:
            yield f"Missing, so in no other term and held at the mean in formulas: {listing(unmatched)}."
        if filled := [entry for entry in self["missing"] if entry["filled_with"] is not None]:
            fills = (f"{entry['input']} = {_value(entry['filled_with'])}" for entry in filled)
            yield f"Missing, and filled in: {listing(fills, _MOST_VALUES)}."
        if skipped := [entry["input"] for entry in self["missing"] if entry["skipped"]]:
            others = "other " * any(name in tested for name in skipped)
            yield f"Missing, so left out of {others}conditions and held at the mean in formulas: {listing(skipped)}."
        for is_clipped, lead in ((False, "Outside the range"), (True, "Clipped to the range")):
            outside = [
                f"{entry['input']} ({_value(entry['range'][0])} to {_value(entry['range'][1])})"
                for entry in self["outside"]
                if entry["clipped"] == is_clipped
            ]
            if outside:
                yield f"{lead}: {listing(outside)}."
        if self["views"]:
            yield f"The views count: {listing(f'{name} {percent(weight)}' for name, weight in self['views'].items())}."

    def page(self) -> Page:
        page: Page = []
        for number, entries in enumerate((self, *self["other_outputs"])):
            page += _headline(entries)
            page += map(Note, () if number else self._notes())
            page.append(_Ledger(entries).grid())
        return page
