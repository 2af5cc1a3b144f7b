"""Output files: a crash never leaves half of one, and an extension never names another format."""

import os
import shutil
import stat
import uuid
from collections.abc import Iterable
from pathlib import Path

from fuzzydsl.errors import FuzzyError

# The extensions by which other programs choose a reader. Any other extension, or none, suits every format.
_EXTENSIONS_BY_FORMAT = {
    "a spec": ".fz",
    "CSV": ".csv",
    "TSV": ".tsv .tab",
    "JSON": ".json",
    "JSON Lines": ".jsonl .ndjson",
    "YAML": ".yaml .yml",
    "TOML": ".toml",
    "HTML": ".html .htm",
    "XML": ".xml .pmml .xhtml",
    "Parquet": ".parquet .pq",
    "a binary table": ".feather .arrow .orc .avro .dta .sav .rds",
    "binary arrays": ".npy .npz .mat .h5 .hdf5 .safetensors",
    "a database": ".db .sqlite .sqlite3 .duckdb",
    "a workbook": ".xlsx .xlsm .xlsb .xls .ods",
    "a compressed file or archive": ".gz .bz2 .xz .zst .lz4 .zip .7z .tar .tgz",
    "a document": ".pdf .docx .odt .pptx .rtf .ipynb",
    "an image": ".png .svg .jpg .jpeg .gif .webp",
    "FIS": ".fis",
    "FCL": ".fcl",
    "FLL": ".fll",
    "Python": ".py",
    "ONNX": ".onnx",
    "a torch program": ".pt2",
    "a checkpoint": ".pt .pth .ckpt",
    "a pickle": ".pkl .pickle .joblib",
}
_EXPORT_HINT = "; to export a model, use 'fuzzydsl compile -o' or fuzzydsl.ship"
_CONVERT_HINT = "; to convert a model, use 'fuzzydsl convert' or fuzzydsl.convert"
_SPEC_HINTS = dict.fromkeys((".py", ".pt2", ".onnx"), _EXPORT_HINT) | dict.fromkeys(
    (".fis", ".fcl", ".fll"), _CONVERT_HINT
)


def check_extension(path: str | os.PathLike[str], *formats: str) -> None:
    """Raises `FuzzyError` if the extension of `path` names a format that is not among `formats`."""
    extension = Path(path).suffix.lower()
    named = next((name for name, known in _EXTENSIONS_BY_FORMAT.items() if extension in known.split()), None)
    if named is None or named in formats:
        return
    expected = " or ".join(_EXTENSIONS_BY_FORMAT[name].split()[0] for name in formats)
    hint = _SPEC_HINTS.get(extension, "") if "a spec" in formats else ""
    raise FuzzyError(
        f"cannot write {path}: {extension} means {named}, but this output is {' or '.join(formats)}; "
        f"end its name in {expected}{hint}"
    )


def stat_if_exists(path: str | os.PathLike[str]) -> os.stat_result | None:
    """None if there is no such file. Other errors are raised, whereas `Path.exists` returns False for them."""
    try:
        return Path(path).stat()
    except FileNotFoundError, NotADirectoryError:
        return None


def write_atomically(path: str | os.PathLike[str], content: str | bytes | Iterable[bytes]) -> None:
    """Replaces the file once all of the content, which may come in pieces, is on the disk."""
    content = content.encode() if isinstance(content, str) else content
    pieces = [content] if isinstance(content, bytes) else content
    try:
        if (status := stat_if_exists(path)) and not stat.S_ISREG(status.st_mode):
            # A pipe or a device cannot be replaced.
            with Path(path).open("wb") as file:
                file.writelines(pieces)
        else:
            _replace(Path(path).resolve(), pieces)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None


def _replace(target: Path, pieces: Iterable[bytes]) -> None:
    temporary = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with temporary.open("xb") as file:
            if target.exists():
                shutil.copymode(target, temporary)
            file.writelines(pieces)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)
