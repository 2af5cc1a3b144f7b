"""Converts between specs and the files of other tools."""

import os
import warnings
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import NamedTuple

from fuzzydsl.errors import FuzzyError, suggestion
from fuzzydsl.files import write_atomically
from fuzzydsl.formats import names
from fuzzydsl.formats.assembly import assemble
from fuzzydsl.formats.deviations import report_deviations
from fuzzydsl.formats.dialects import FUZZYLITE, IEC, JFUZZYLOGIC, MATLAB, OCTAVE, PYFUZZYLITE, SourceDialect
from fuzzydsl.formats.fcl_reader import read_fcl
from fuzzydsl.formats.fcl_writer import FuzzyliteFclWriter, JFuzzyLogicWriter
from fuzzydsl.formats.fis_reader import read_fis
from fuzzydsl.formats.fis_writer import MatlabWriter, OctaveWriter
from fuzzydsl.formats.flattening import flatten
from fuzzydsl.formats.fll_reader import read_fll
from fuzzydsl.formats.fll_writer import FllWriter
from fuzzydsl.formats.refusals import refuse_beyond_formats
from fuzzydsl.formats.report import DROPPABLE, Report
from fuzzydsl.formats.singletons import convert_zero_width_terms, unify_equal_terms
from fuzzydsl.formats.system import System
from fuzzydsl.formats.writing import Writer
from fuzzydsl.model.check import check_parsed
from fuzzydsl.model.loading import load_model
from fuzzydsl.model.model import Model
from fuzzydsl.syntax.diagnostics import Source
from fuzzydsl.syntax.formatter import format_document
from fuzzydsl.syntax.parser import Parsed
from fuzzydsl.syntax.sources import content_of, locate, read_source
from fuzzydsl.text import decode_text

SPEC = ".fz"


class Format(NamedTuple):
    title: str
    read: Callable[[Report, SourceDialect], System]
    source_dialects: tuple[str, ...]
    # By dialect. The first is the default.
    writers: dict[str, type[Writer]]
    keywords: frozenset[str]


FORMATS = {
    ".fis": Format(
        "FIS", read_fis, (MATLAB, OCTAVE, FUZZYLITE), {MATLAB: MatlabWriter, OCTAVE: OctaveWriter}, names.RULE_WORDS
    ),
    ".fcl": Format(
        "FCL",
        read_fcl,
        (IEC, JFUZZYLOGIC, FUZZYLITE),
        {JFUZZYLOGIC: JFuzzyLogicWriter, FUZZYLITE: FuzzyliteFclWriter},
        names.FCL_WORDS,
    ),
    ".fll": Format("FLL", read_fll, (FUZZYLITE, PYFUZZYLITE), {FUZZYLITE: FllWriter}, names.RULE_WORDS),
}


class ConversionWarning(UserWarning):
    """Something was renamed or dropped, or was read in one of several ways."""


class WrongCall(FuzzyError):
    """The extensions or options ask for a conversion that does not exist."""


class Converted(NamedTuple):
    text: str
    # Each starts with the file and the line that it is about.
    notes: list[str]


def _read(report: Report, extension: str, source_dialect: str | None) -> Model:
    if extension == SPEC:
        return load_model(report.source)
    dialect = SourceDialect(report, [source_dialect] if source_dialect else FORMATS[extension].source_dialects)
    system = FORMATS[extension].read(report, dialect)
    report.finish()
    for output in system.outputs:
        # The other tools aggregate sets point by point, so terms at one point count as one.
        if convert_zero_width_terms(system, output, report):
            unify_equal_terms(system, output)
    report_deviations(system, report, dialect.candidates, has_resolution=extension == ".fll")
    return check_parsed(report.source, Parsed(assemble(system, report)))


def convert_text(
    source: Source,
    kinds: tuple[str, str],
    dialect: str | None = None,
    drop: Iterable[str] = (),
    source_dialect: str | None = None,
) -> Converted:
    """`kinds` are the extensions of the source and of the result."""
    reading, writing = Report(source, frozenset(drop)), Report(source, frozenset(drop))
    model = _read(reading, kinds[0], source_dialect)
    if kinds[1] == SPEC:
        assert model.document
        return Converted(format_document(model.document), reading.located_notes())
    target = FORMATS[kinds[1]]
    refuse_beyond_formats(model, writing, target.title)
    writer = target.writers[dialect or next(iter(target.writers))]
    text = writer(flatten(model, writing, target.keywords), writing, target.title).text()
    return Converted(text, reading.located_notes() + writing.located_notes())


def _extension(path: str | os.PathLike[str]) -> str:
    extension = Path(path).suffix.lower()
    if extension not in (SPEC, *FORMATS):
        hint = "the extension says what format it is; for .py, .pt2 and .onnx, use 'fuzzydsl compile'"
        raise WrongCall(f"{path} must end in {SPEC}, {', '.join(FORMATS)}: {hint}")
    return extension


def _read_foreign(path: Path, encoding: str | None) -> Source:
    with locate(path).open("rb") as file:
        content = content_of(file, os.fspath(path))
    return Source(decode_text(content, os.fspath(path), encoding), os.fspath(path))


def _check_dialect(dialect: str, known: Collection[str], message: str) -> None:
    if dialect not in known:
        raise WrongCall(f"{message} '{dialect}'; {suggestion(dialect, known)}")


def convert_file(
    source: str | os.PathLike[str],
    target: str | os.PathLike[str],
    dialect: str | None = None,
    drop: Iterable[str] = (),
    encoding: str | None = None,
    source_dialect: str | None = None,
) -> Converted:
    """What `target` would hold. Nothing is written."""
    kinds, drop = (_extension(source), _extension(target)), [drop] if isinstance(drop, str) else list(drop)
    if kinds == (SPEC, SPEC):
        raise WrongCall("both files are specs; to lay one out afresh, use 'fuzzydsl fmt'")
    if dialect is not None and kinds[1] == SPEC:
        raise WrongCall(
            "--dialect applies to the target, and a .fz file has none; for the source, use --source-dialect"
        )
    if source_dialect is not None and kinds[0] == SPEC:
        raise WrongCall(
            "--source-dialect applies to the source, and a .fz file has none; for the target, use --dialect"
        )
    if dialect is not None:
        _check_dialect(dialect, FORMATS[kinds[1]].writers, f"a {kinds[1]} file has no dialect")
    if source_dialect is not None:
        _check_dialect(source_dialect, FORMATS[kinds[0]].source_dialects, f"a {kinds[0]} file has no source dialect")
    if unknown := [what for what in drop if what not in DROPPABLE]:
        raise WrongCall(f"'{unknown[0]}' cannot be dropped; {suggestion(unknown[0], DROPPABLE)}")
    text = read_source(Path(source)) if kinds[0] == SPEC else _read_foreign(Path(source), encoding)
    return convert_text(text, kinds, dialect, drop, source_dialect)


def convert(
    source: str | os.PathLike[str],
    target: str | os.PathLike[str],
    *,
    dialect: str | None = None,
    drop: Iterable[str] = (),
    encoding: str | None = None,
    source_dialect: str | None = None,
) -> None:
    """Converts one file into another, by their extensions: .fz, .fis, .fcl or .fll.

    What cannot be converted raises a `SpecError` with its line, and each note is a `ConversionWarning`. `dialect` is
    "octave" for a .fis or "fuzzylite" for a .fcl. `drop` names what may be lost: "missing", "default" or "clip".
    `source_dialect` names the tool that wrote `source`: "matlab", "octave" or "fuzzylite" for a .fis; "iec",
    "jfuzzylogic" or "fuzzylite" for a .fcl; "fuzzylite" or "pyfuzzylite" for a .fll. By default it is detected.
    """
    converted = convert_file(source, target, dialect, drop, encoding, source_dialect)
    for note in converted.notes:
        warnings.warn(note, ConversionWarning, stacklevel=2)
    write_atomically(target, converted.text)
