"""Tables from Parquet files."""

from base64 import b64decode
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import IO, Any

from fuzzydsl.data.objects import wrap
from fuzzydsl.data.table import Table
from fuzzydsl.errors import DataError

_CHUNK_CELLS = 2_000_000


class Parquet:
    def __init__(self, file: IO[bytes], origin: str) -> None:
        self._origin = origin
        with self._reading():
            from pyarrow.parquet import ParquetFile

            self._file = ParquetFile(file, buffer_size=1 << 16, pre_buffer=False)
        if not self._file.metadata.num_rows:
            raise DataError(f"{origin} has column names but no rows of data")

    def whole(self) -> Table:
        with self._reading():
            return self._table(self._file.read(), 0)

    def chunks(self, rows: int) -> Iterator[Table]:
        rows, done = min(rows, _CHUNK_CELLS // self._file.metadata.num_columns + 1), 0
        with self._reading():
            for batch in self._file.iter_batches(rows, use_threads=False):
                yield self._table(batch, done)
                done += len(batch)

    @cached_property
    def _dictionary_names(self) -> set[str]:
        """The columns that were written as categorical. pyarrow restores that type only for strings."""
        import pyarrow as pa

        encoded_schema = (self._file.metadata.metadata or {}).get(b"ARROW:schema")
        schema = pa.ipc.read_schema(pa.py_buffer(b64decode(encoded_schema))) if encoded_schema else ()
        return {field.name for field in schema if pa.types.is_dictionary(field.type)}

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except ImportError as fault:
            raise DataError(f"reading {self._origin} needs pyarrow: pip install pyarrow") from fault
        except (OSError, ValueError, NotImplementedError) as fault:
            raise DataError(f"cannot read {self._origin} as Parquet: {fault}") from fault

    def _table(self, batch: Any, first_row: int) -> Table:
        """A frame's index is a column if it has a name."""
        import pandas as pd

        frame = batch.to_pandas()
        for name in frame.columns:
            if str(name) in self._dictionary_names:
                frame[name] = frame[name].astype("category")
        for index in (batch.schema.pandas_metadata or {}).get("index_columns", ()):
            # A range is stored only as its bounds.
            if isinstance(index, dict):
                whole = pd.RangeIndex(index["start"], index["stop"], index["step"], name=index["name"])
                if len(whole) == self._file.metadata.num_rows:
                    frame.index = whole[first_row : first_row + len(frame)]
        indexed = [name for name in frame.index.names if name is not None and name not in frame.columns]
        table = wrap(frame.reset_index(indexed) if indexed else frame)
        return replace(table, origin=self._origin).starting_at(first_row)
