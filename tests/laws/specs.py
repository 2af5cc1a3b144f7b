"""Seeded random specs that use every feature of the language, with rows to run them on."""

import json
import math
import random
import re
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from fuzzydsl.model.loading import load_model
from fuzzydsl.syntax.sources import source_of_text
from tests.backend.formulas import HEDGES, SHAPES

NAMES = (
    "speed",
    "horse power",
    "and",
    "负债率",
    'say "hi"',
    "orange",
    "2nd",
    "mean",
    "a#b",
    "very",
    "x-y",
    "input",
    "%",
)
LABELS = (("no", "yes"), ("0", "1", "2"), ("a b", "or", "1.5"), ("skip", "mean", "not"))
REAL_SHAPES = tuple(shape for shape in SHAPES if shape not in ("complex_gaussian", "singleton"))
# These have no jump, so that rounding cannot flip a result.
CONJUNCTIONS = (
    *("min", "product", "product", "geometric_mean", "einstein_product", "hamacher_product", "bounded_difference"),
    *("ada_softmin", "adp_softmin", "ale_softmin", "dombi(power = 2.5)", "yager(power = 3)"),
)
DISJUNCTIONS = ("max", "probabilistic_sum", "bounded_sum", "einstein_sum", "hamacher_sum")
KINDS = ("tsk", "vote", "mamdani", "complex_mamdani", "views", "groups")


def model_of(text):
    return load_model(source_of_text(text))


def quoted(name):
    return json.dumps(name, ensure_ascii=False)


def shape_numbers(rng, shape, centre, width):
    """Numbers for a term of about this centre and width. Some sides are vertical."""

    def corners(count):
        gaps = [rng.choice((0, 1, 1, 1, 1)) * rng.uniform(0.3, 2) * width for _ in range(count - 1)]
        gaps[0] = gaps[0] if any(gaps) or count == 2 else width
        return (centre - sum(gaps) / 2 + np.cumsum([0, *gaps])).tolist()

    slope = rng.uniform(1, 3) / width
    return {
        "gaussian2": lambda: [centre - width / 2, width, centre + width * rng.uniform(-0.7, 1), width * 0.6],
        "triangle": lambda: corners(3),
        "trapezoid": lambda: corners(4),
        "pi_shape": lambda: corners(4),
        "ramp_up": lambda: corners(2),
        "ramp_down": lambda: corners(2),
        "s_shape": lambda: corners(2),
        "z_shape": lambda: corners(2),
        "points": lambda: [n for x in corners(4) for n in (x, rng.choice((0, 1, round(rng.random(), 2))))],
        "bell": lambda: [centre, width, rng.uniform(0.6, 4)],
        "sigmoid": lambda: [centre, slope * rng.choice((-1, 1))],
        "cosine": lambda: [centre, 4 * width],
        "spike": lambda: [centre, 6 * width],
        "concave": lambda: [centre, centre + rng.choice((-1, 1)) * width],
        "sigmoid_difference": lambda: [centre - width, slope, centre + width, slope * rng.choice((1, 1.3))],
        "sigmoid_product": lambda: [centre - width, slope, centre + width, -slope * 1.3],
        "singleton": lambda: [centre],
        "deformable": lambda: [centre, width, width * rng.uniform(-0.5, 0.5)],
        "bounded_gaussian": lambda: [centre, width, rng.uniform(0.5, 3)],
        "wide_gaussian": lambda: [centre, width, width * 0.7],
        "complex_gaussian": lambda: [centre, width, width * rng.uniform(0.3, 1)],
    }.get(shape, lambda: [centre, width])()


def shape_text(shape, numbers):
    texts = [f"{number:.10g}" for number in numbers]
    if shape == "points":
        texts = [f"[{x}, {degree}]" for x, degree in zip(texts[::2], texts[1::2], strict=True)]
    return f"{shape}({', '.join(texts)})"


@dataclass
class Variable:
    name: str
    low: float = 0.0
    span: float = 1.0
    labels: tuple = ()
    periodic: bool = False
    may_be_empty: bool = False
    has_mean: bool = False
    kind: str = ""
    terms: list = field(default_factory=list)


class RandomSpec:
    """A hand-written model of one of `KINDS`."""

    def __init__(self, seed, kind=None):
        self.rng = rng = random.Random(seed)
        self.kind = kind or KINDS[seed % len(KINDS)]
        self.names = iter(rng.sample(NAMES, len(NAMES)))
        self.inputs, self.outputs, self.groups, self.rule_count = [], [], {}, 0
        lines = ["# A generated spec.", "fuzzydsl 1", f"model m{seed}", ""]
        if self.kind in ("views", "groups"):
            lines += [self.group(name) for name in ("first", "second view")]
        lines += [self.input() for _ in range(rng.randint(1, 4) if self.kind != "views" else 0)]
        kind = "tsk" if self.groups else self.kind
        kinds = [kind, *rng.choice(([], [], [kind], ["tsk"] if kind in ("vote", "mamdani") else []))]
        lines += [self.output(kind) for kind in kinds]
        for kind in dict.fromkeys(kinds):
            lines += self.blocks(kind, [output for output in self.outputs if output.kind == kind])
        self.text = "\n".join([*lines, self.expectation(), "# The end.", ""])
        self.model = model_of(self.text)

    def maybe(self, text, chance=0.3):
        return [text] if self.rng.random() < chance else []

    def comment(self, line):
        above, beside = self.maybe(f"# above {self.rng.randrange(999)}\n", 0.2), self.maybe("  # beside", 0.2)
        return "".join([*above, line, *beside])

    def shape(self, variable, shapes=REAL_SHAPES, is_complex=False):
        rng = self.rng
        shape = rng.choice([*shapes, *["complex_gaussian"] * (6 * is_complex)])
        centre, width = variable.low + variable.span * rng.random(), variable.span * rng.uniform(0.15, 0.4)
        text = shape_text(shape, shape_numbers(rng, shape, centre, width))
        if is_complex and shape != "complex_gaussian" and rng.random() < 0.7:
            is_cyclic = variable.periodic and shape in ("gaussian", "triangle", "trapezoid", "bell")
            return f"complex({text}, phase = {'cyclic' if is_cyclic else round(rng.uniform(-7, 7), 2)})"
        return text

    def declaration(self, keyword, variable, options, terms):
        domain = f"[{variable.low:g}, {variable.low + variable.span:g}]"
        domain = "{" + ", ".join(map(quoted, variable.labels)) + "}" if variable.labels else domain
        line = f"{keyword} {variable.name} in {domain}" + f" ({', '.join(options)})" * bool(options)
        body = [self.comment("".join([*self.maybe("fixed ", 0.1), f"{name} = {text}"])) for name, text in terms.items()]
        variable.terms = [*terms, *map(quoted, variable.labels)]
        return self.comment("\n".join([line + " {", *body, "}"]) if body else line)

    def numeric(self):
        return Variable(quoted(next(self.names)), *self.rng.choice(((0, 10), (-1, 2), (900, 200), (0.001, 0.004))))

    def input(self):
        rng, variable, options = self.rng, self.numeric(), []
        self.inputs.append(variable)
        if rng.random() < 0.2:
            variable.labels = rng.choice(LABELS)
            terms = {"partly": "{" + f"{quoted(variable.labels[0])}: 0.3, {quoted(variable.labels[1])}: 0.9" + "}"}
            fill = quoted(variable.labels[-1])
        else:
            variable.periodic = rng.random() < 0.2
            options += ["periodic"] if variable.periodic else self.maybe("clip")
            options += self.maybe(f"mean = {variable.low + variable.span * 0.4:g}, deviation = {variable.span / 4}")
            options += self.maybe('unit = "m/s"') + self.maybe("scale = minmax", 0.1)
            is_complex = self.kind == "complex_mamdani"
            terms = {name: self.shape(variable, is_complex=is_complex) for name in ("low", "high", '"in"')}
            fill = f"{variable.low + variable.span * 0.37:g}"
        missing = self.maybe(f"missing = {rng.choice(('skip', 'skip', fill))}", 0.5)
        variable.may_be_empty = bool(missing)
        return self.declaration("input", variable, options + missing, terms)

    def vector(self, size, low, high):
        return str([round(self.rng.uniform(low, high), 3) for _ in range(size)])

    def group(self, name):
        size, missing = self.rng.randint(2, 4), self.rng.choice(("", "", "skip", "mean"))
        members = [Variable(quoted(f"{name}{n}"), 0, 4, may_be_empty=bool(missing)) for n in range(size)]
        self.inputs += members
        self.groups[quoted(name)] = size
        options = ["min = 0, max = 4", f"mean = {self.vector(size, 1, 3)}", f"deviation = {self.vector(size, 1, 2)}"]
        options += [f"missing = {missing}"] * bool(missing)
        if self.kind == "views":
            options += self.maybe("weight = 0.4", 0.5) + self.maybe(f"slopes = {self.vector(size, -1, 1)}", 0.7)
        listed = ", ".join(member.name for member in members)
        return self.comment(f"{self.kind.replace('s', '')} {quoted(name)} = inputs [{listed}] ({', '.join(options)})")

    def output(self, kind):
        rng, variable, terms = self.rng, self.numeric(), {}
        self.outputs.append(variable)
        variable.kind = kind
        if rng.random() < 0.35:
            variable.labels = rng.choice(LABELS)
            return self.declaration("output", variable, self.maybe(f"default = {quoted(variable.labels[1])}", 0.5), {})
        options = self.maybe("clip", 0.2)
        if "mamdani" in kind:
            shapes = rng.choice((REAL_SHAPES, REAL_SHAPES, ("singleton",)))
            is_complex = kind == "complex_mamdani" and len(shapes) > 1
            terms = {name: self.shape(variable, shapes, is_complex) for name in ("small", "fair", "large")}
        elif rng.random() < 0.2:
            variable.low, variable.span = 0.1, 1.5
            options += ["link = log"]
        else:
            terms = {"level": self.shape(variable, ["singleton"])}
        options += [f"mean = {variable.low + variable.span * 0.7:g}", *self.maybe(f"default = {variable.low}", 0.5)]
        return self.declaration("output", variable, options, terms)

    def description(self, variable, may_hedge=True):
        hedges = self.rng.choices(list(HEDGES), k=self.rng.choice((0, 0, 0, 0, 1, 2)) * may_hedge)
        is_in_place = not variable.labels and (not variable.terms or self.rng.random() < 0.15)
        term = self.shape(variable) if is_in_place and variable in self.inputs else self.rng.choice(variable.terms)
        return " ".join([variable.name, "is", *hedges, term])

    def condition(self, depth=2):
        rng = self.rng
        if self.kind == "views" or (self.groups and rng.random() < 0.6):
            return " and ".join(self.vector_condition(name, size) for name, size in self.groups.items())
        form = rng.choice(("one", "all", "and", "or", "not") if depth else ("one",))
        if form == "all":
            return " and ".join(self.description(variable, False) for variable in self.inputs)
        if form == "one":
            return self.description(rng.choice(self.inputs))
        if form == "not":
            return f"{rng.choice(('not', 'not', 'very'))} ({self.condition(depth - 1)})"
        return "(" + f" {form} ".join(self.condition(depth - 1) for _ in range(rng.randint(2, 3))) + ")"

    def vector_condition(self, name, size):
        numbers = f"{self.vector(size, 0, 4)}, {self.vector(size, 1, 2)}"
        return f"{name} is " + self.rng.choice(
            (
                f"gaussian({numbers})",
                f"deformable({numbers}, offset = {self.vector(size, -1, 1)})",
                f"bell({numbers}, 2)",
            )
        )

    def formula(self, low=0.0, span=1.0):
        rng, addends = self.rng, []
        is_by_group = self.groups and rng.random() < 0.7
        for name, size in self.groups.items() if is_by_group else ():
            factor = rng.choice((name, f"({name} - mean)", f"({name} - {self.vector(size, 0, 4)})"))
            addends += self.maybe(f"{self.vector(size, -span / 9, span / 9)} * {factor}", 0.8)
        for variable in self.inputs if not is_by_group else ():
            size = span * rng.uniform(0.05, 0.3)
            if variable.labels:
                addends += self.maybe(f"{size:.3g} * ({variable.name} is {quoted(rng.choice(variable.labels))})", 0.6)
            elif not variable.periodic:
                factor = f"({variable.name} - {variable.low})" if variable.low > 0 else variable.name
                addends += self.maybe(f"{size / variable.span:.3g} * {factor}", 0.6)
        rng.shuffle(addends)
        return f"{low + span * rng.random():.4g}" + "".join(f" {rng.choice('+-')} {addend}" for addend in addends)

    def conclusion(self, output):
        if "mamdani" in output.kind or (output.terms and self.rng.random() < 0.3):
            return self.description(output, "mamdani" in output.kind and not output.labels)
        if not output.labels:
            return f"{output.name} = {self.formula(output.low, output.span)}"
        labels = self.rng.sample(output.labels, self.rng.randint(1, len(output.labels)))
        return f"{output.name} = {{" + ", ".join(f"{quoted(label)}: {self.formula()}" for label in labels) + "}"

    def rule(self, outputs, has_norm, attended):
        rng, kind = self.rng, outputs[0].kind
        self.rule_count += 1
        lead = self.maybe("fixed", 0.1) + self.maybe(f'"rule {self.rule_count}":', 0.5)
        premise = (
            ("otherwise" if kind == "vote" else "always") if rng.random() < 0.07 else f"if {self.condition()} then"
        )
        weight = self.maybe(str(round(rng.uniform(-2 if kind == "vote" else 0.1, 1 if kind == "mamdani" else 3), 2)))
        weight += self.maybe(f"(gain = {rng.uniform(0.5, 2):.2f}, bias = {rng.uniform(-1, 1):.2f})", 0.7 * has_norm)
        attention = [text for name in attended for text in self.maybe(f"attention {name} = {self.formula()}", 0.8)]
        conclusions = " and ".join(map(self.conclusion, outputs))
        return self.comment(" ".join([*lead, premise, conclusions, *["with"] * bool(weight), *weight, *attention]))

    def settings(self, kind):
        """What blocks on one output must agree on."""
        rng = self.rng
        if kind == "tsk":
            normalisers = ("sum", "sum", "sum", "inverse_log", "layer_norm", "layer_norm(relu = true)", "none")
            fusion = rng.choice(("learned", "given", "mean", "attention", "attention"))
            return [f"normalise = {rng.choice(normalisers)}", *[f"fuse = {fusion}"] * (self.kind == "views")]
        if kind == "vote":
            return []
        cells = [f"resolution = {rng.randint(20, 60)}"]
        if kind == "mamdani":
            implication = rng.choice(("min", "min", "product", "einstein_product", "hamacher_product"))
            return [f"imply = {implication}", f"aggregate = {rng.choice(('max', 'max', 'sum', *DISJUNCTIONS))}", *cells]
        rules = [f"{connective}_phase = {rng.choice(('mean', 'min', 'max', 'sum'))}" for connective in ("and", "or")]
        return [*rules, f"not_phase = {rng.choice(('same', 'mirror', 'opposite'))}", *cells]

    def blocks(self, kind, outputs):
        rng, settings, attended = self.rng, self.settings(kind), []
        if self.kind == "views" or (self.kind == "tsk" and rng.random() < 0.3):
            attended = list(self.groups) if self.kind == "views" else [self.outputs[0].name]
        for _ in range(1 if attended else rng.choice((1, 1, 2))):
            options = [f"and = {rng.choice(CONJUNCTIONS)}", f"or = {rng.choice(DISJUNCTIONS)}", *settings]
            subsets = [outputs, outputs, *(rng.sample(outputs, rng.randint(1, len(outputs))) for _ in range(3))]
            rules = [self.rule(subset, "layer_norm" in str(settings), attended) for subset in subsets]
            yield self.comment("\n".join([f"rules {kind}({', '.join(options)}) {{", *rules, "}"]))

    def expectation(self):
        givens = ", ".join(f"{v.name} = {quoted(v.labels[0]) if v.labels else v.low}" for v in self.inputs)
        output = self.outputs[0]
        claim = f"is {quoted(output.labels[0])}" if output.labels else f"> {output.low}"
        return self.comment(f"expect {givens} gives {output.name} {claim}")

    def rows(self, count):
        """Some lie outside the ranges, and some cells are empty where the input has a policy."""
        rng = self.rng

        def cell(variable):
            if variable.may_be_empty and rng.random() < 0.2:
                return math.nan
            if variable.labels:
                return rng.randrange(len(variable.labels))
            return variable.low + variable.span * rng.uniform(-0.15, 1.15)

        return np.array([[cell(variable) for variable in self.inputs] for _ in range(count)], float)

    def table(self, count):
        """Rows with random targets, as a frame."""
        columns = {}
        for variable, cells in zip(self.model.inputs, self.rows(count).T, strict=True):
            labels = variable.categories
            columns[variable.name] = (
                [None if cell != cell else labels[int(cell)] for cell in cells] if labels else cells
            )
        for output in self.model.outputs:
            draws = [self.rng.uniform(*output.range or (0, output.width)) for _ in range(count)]
            columns[output.name] = [output.categories[int(draw)] for draw in draws] if output.categories else draws
        return pd.DataFrame(columns)

    @property
    def spans(self):
        """The scale of each column of the result."""
        return np.concatenate([np.ones(len(o.labels)) if o.labels else [o.span] for o in self.outputs])


class ExtendedSpec(RandomSpec):
    """A `RandomSpec` that also has `is missing`, sets, `unseen` and overrides."""

    def __init__(self, seed, kind=None):
        super().__init__(seed, kind)
        # `maybe` discards some of the formulas that are drawn, so only the final text tells which inputs are tested.
        for variable in self.inputs:
            pattern = rf"{re.escape(variable.name)} is (\w+ )*{re.escape(self.missing_test(variable))}"
            variable.may_be_empty |= bool(re.search(pattern, self.text))

    def declaration(self, keyword, variable, options, terms):
        if keyword == "input" and variable.labels:
            options = options + self.maybe(f"unseen = {quoted(variable.labels[0])}", 0.5)
            terms = terms | {"listed": self.category_set(variable)}
        if keyword == "input" and self.rng.random() < 0.3:
            terms = terms | {"missing": self.category_set(variable) if variable.labels else self.shape(variable)}
        return super().declaration(keyword, variable, options, terms)

    def category_set(self, variable):
        members = self.rng.sample(variable.labels, self.rng.randint(1, len(variable.labels)))
        return "{" + ", ".join(map(quoted, members)) + "}"

    def missing_test(self, variable):
        return "missing()" if "missing" in variable.terms else "missing"

    def description(self, variable, may_hedge=True):
        if variable not in self.inputs or self.rng.random() < 0.7:
            return super().description(variable, may_hedge)
        hedges = self.rng.choices(["not", *HEDGES], k=self.rng.choice((0, 0, 1)) * may_hedge)
        is_set = variable.labels and self.rng.random() < 0.5
        term = self.category_set(variable) if is_set else self.missing_test(variable)
        return " ".join([variable.name, "is", *hedges, term])

    def formula(self, low=0.0, span=1.0):
        tested = [variable for variable in self.inputs if self.rng.random() < 0.25]
        addends = [
            f" + {span * self.rng.uniform(-0.3, 0.3):.3g} * ({v.name} is {self.missing_test(v)})" for v in tested
        ]
        return super().formula(low, span) + "".join(addends)

    def rule(self, outputs, has_norm, attended):
        lines = [super().rule(outputs, has_norm, attended)]
        for index, output in enumerate(output for output in outputs if output.labels):
            conclusion = f"{output.name} is {quoted(self.rng.choice(output.labels))}"
            if self.rng.random() < 0.4:
                line = f"override policy_{self.rule_count}_{index}: if {self.condition(1)} then {conclusion}"
                lines.insert(self.rng.randrange(2), self.comment(line))
        return "\n".join(lines)
