"""Hints for membership functions that are spelled as in MATLAB or scikit-fuzzy."""

from fuzzydsl.model.catalogue.shapes import SHAPES
from fuzzydsl.syntax import tree
from fuzzydsl.syntax.formatter import value_text

# Each function's shape, and for each parameter of the shape the index of MATLAB's argument.
MATLAB_SHAPES: dict[str, tuple[str, tuple[int, ...]]] = {
    "trimf": ("triangle", (0, 1, 2)),
    "trapmf": ("trapezoid", (0, 1, 2, 3)),
    "gaussmf": ("gaussian", (1, 0)),
    "gauss2mf": ("gaussian2", (1, 0, 3, 2)),
    "gbellmf": ("bell", (2, 0, 1)),
    "sigmf": ("sigmoid", (1, 0)),
    "dsigmf": ("sigmoid_difference", (1, 0, 3, 2)),
    "psigmf": ("sigmoid_product", (1, 0, 3, 2)),
    "linsmf": ("ramp_up", (0, 1)),
    "linzmf": ("ramp_down", (0, 1)),
    "smf": ("s_shape", (0, 1)),
    "zmf": ("z_shape", (0, 1)),
    "pimf": ("pi_shape", (0, 1, 2, 3)),
}
# scikit-fuzzy has the same names, and the shape's own order in all but these.
_SCIKIT_FUZZY_ORDERS = {"gbellmf": MATLAB_SHAPES["gbellmf"][1]}
_MAX_ARGUMENT_LENGTH = 30


def get_matlab_hint(function: str, arguments: list[tree.Argument]) -> str | None:
    """The equivalent call, with `arguments` reordered. None if `function` is not one of MATLAB's."""
    if function not in MATLAB_SHAPES:
        return None
    shape, order = MATLAB_SHAPES[function]
    if not arguments:
        return f"did you mean '{shape}'?"
    names = [parameter.name for parameter in SHAPES.entries[shape].parameters]
    values = [argument.value for argument in arguments]
    # MATLAB's `gaussmf(x, [1.5, 5])`, with or without `x`. Two vectors are the arguments of a group's term.
    is_packed = [type(value) for value in values] in ([tree.Vector], [tree.Word, tree.Vector])
    texts = value_text(values[-1])[1:-1].split(", ") if is_packed else [value_text(value) for value in values]
    scikit_order = _SCIKIT_FUZZY_ORDERS.get(function, tuple(range(len(order))))
    is_scikit_call = not is_packed and len(texts) == len(order) + 1 and isinstance(values[0], tree.Word)
    texts = texts[1:] if is_scikit_call else texts
    form = f"{shape}({', '.join(names)})"
    is_positional = len(texts) == len(order) and not any(argument.name for argument in arguments)

    def format_call(indices: tuple[int, ...]) -> str:
        return f"{shape}({', '.join(texts[index] for index in indices)})"

    if order == tuple(sorted(order)):
        return f"write {format_call(order) if is_positional else form}"
    matlab_names = ", ".join(names[order.index(index)] for index in range(len(order)))
    difference = f"MATLAB's order is [{matlab_names}]"
    if not is_positional or max(map(len, texts)) > _MAX_ARGUMENT_LENGTH:
        return f"write {form}; {difference}"
    if is_scikit_call:
        return f"write {format_call(scikit_order)}"
    hint = f"write {format_call(order)}: {difference}, and the form here is {form}"
    if not is_packed and scikit_order != order:
        hint += "; numbers from scikit-fuzzy keep their order"
    return hint
