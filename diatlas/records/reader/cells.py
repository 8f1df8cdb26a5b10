"""Columns of text, held as categoricals so that any work on them is done once per distinct value."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from diatlas.records.threads import rowwise

Array = NDArray[Any]
if TYPE_CHECKING:
    Column = pd.Series[Any]
else:
    Column = pd.Series  # not generic at run time

_PADDING = " \t\r\n\0\xa0\u202f\u2009\u200b\u3000\ufeff"


def header_key(text: str) -> str:
    """What is left of a name without its letter case, accents, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKD", text).casefold())


def as_text(column: Column) -> Column:
    """Any column as a categorical of trimmed text, in which blank is missing."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes, distinct = codes_of(column), _texts(column)
        if distinct.dtype == "str" and (not len(distinct) or _is_trimmed(arrow_texts(column))):
            return column
    else:
        codes, distinct = pd.factorize(column)
    values = pa.array([cell_text(cell) for cell in distinct] if distinct.dtype == object else distinct)
    return pd.Series(_categorical(codes, _whole(values)), index=column.index, name=column.name, copy=False)


def recode(column: Column, change: Callable[[str], Any] | Mapping[str, Any]) -> Column:
    """Replaces each distinct text. What a mapping lacks becomes missing."""
    function = change.get if isinstance(change, Mapping) else change
    values = pa.array([cell_text(function(text)) for text in texts_of(column)], pa.string())
    return pd.Series(_categorical(codes_of(column), values), index=column.index, name=column.name, copy=False)


def from_blocks(blocks: Sequence[tuple[Array, pa.Array]]) -> pd.Categorical:
    """One column of text from its blocks: each a list of values, and every row's position in it or -1."""
    values = [as_strings(values) for _, values in blocks]
    positions, texts = _merged(pa.concat_arrays([*values, pa.array([], pa.string())]))
    codes = np.empty(sum(len(block) for block, _ in blocks), narrowest(len(texts)))
    row = first = 0
    for block, own in blocks:
        table = np.append(positions[first : first + len(own)], -1).astype(codes.dtype)
        codes[row : row + len(block)] = table.take(block)
        row, first = row + len(block), first + len(own)
    return categorical(codes, texts)


def narrowest(count: int) -> type[np.signedinteger[Any]]:
    """The type that pandas gives the codes of so many categories."""
    return next(dtype for dtype in (np.int8, np.int16, np.int32, np.int64) if count < np.iinfo(dtype).max)


def constant(text: str | None, index: pd.Index) -> Column:
    codes = np.broadcast_to(np.int8(0 if text else -1), len(index))
    return pd.Series(pd.Categorical.from_codes(codes, dtype=_only(text), validate=False), index, copy=False)


@lru_cache(64)
def _only(text: str | None) -> pd.CategoricalDtype:
    return _dtype([text] if text else [])


def first_of(first: Column, *others: Column) -> Column:
    """In each row, the first cell that is filled."""
    codes, texts = codes_of(first), _texts(first)
    for other in others:
        if not len(texts):
            codes, texts = codes_of(other), _texts(other)
        elif len(_texts(other)) and (codes < 0).any():
            texts = texts.append(_texts(other)).unique()
            places = np.append(texts.get_indexer(_texts(other)), -1).astype(np.int32)
            codes = np.where(codes < 0, places.take(codes_of(other)), codes)
    return pd.Series(categorical(codes, texts), index=first.index, copy=False)


def only(column: Column, which: Column | Array) -> Column:
    """The column in these rows, and missing in the others."""
    codes = np.where(which, codes_of(column), -1)
    return pd.Series(categorical(codes, _texts(column)), index=column.index, copy=False)


def marked(text: str, which: Column) -> Column:
    return only(constant(text, which.index), which)


def categorical(codes: Array, names: Iterable[Any]) -> pd.Categorical:
    """The names must be distinct, and none missing."""
    return pd.Categorical.from_codes(codes, dtype=_dtype(names), validate=False)


def _dtype(names: Iterable[Any]) -> pd.CategoricalDtype:
    categories = names if isinstance(names, pd.Index) else pd.Index(list(names), dtype="str")
    return pd.CategoricalDtype(categories)


def codes_of(column: Column) -> Array:
    """Each row's position among `texts_of`, or -1."""
    return np.asarray(column.array.codes)  # type: ignore[attr-defined]


def _texts(column: Column) -> pd.Index:
    """As `column.cat.categories`, which makes an object at each use."""
    return cast(pd.CategoricalDtype, column.dtype).categories


def texts_of(column: Column) -> list[str]:
    return list(_texts(column).tolist())


def arrow_texts(column: Column) -> pa.Array:
    return _whole(pa.array(_texts(column).array)).cast(pa.string())


def spread(per_text: Any, column: Column, missing: Any, dtype: Any = None) -> Array:
    """From one value per distinct text to one per row."""
    if isinstance(per_text, list) and not per_text:  # which NumPy would take for floats
        dtype = dtype or np.asarray(missing).dtype
    values = np.asarray(per_text, dtype)
    values = np.append(values, np.array([missing], values.dtype))
    if values.dtype.kind in "bi" and not values.any():
        return np.zeros(len(column), values.dtype)  # which takes no memory until it is written to
    return rowwise(values.take, codes_of(column))


def cell_text(cell: object) -> str | None:
    if cell is None or cell is pd.NA or cell != cell:
        return None
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def _whole(values: pa.Array | pa.ChunkedArray) -> pa.Array:
    if not isinstance(values, pa.ChunkedArray):
        return values
    return values.chunk(0) if values.num_chunks == 1 else values.combine_chunks()


def _categorical(codes: Array, values: pa.Array) -> pd.Categorical:
    positions, texts = _merged(as_strings(values))
    return categorical(
        codes if len(texts) == len(values) else np.append(positions, -1).astype(codes.dtype)[codes], texts
    )


def _merged(texts: pa.Array) -> tuple[Array, pd.Index]:
    """Each text's position among the distinct ones, once they are trimmed. A blank one has -1."""
    merged = texts.dictionary_encode()
    positions, trimmed = merged.indices, _trimmed(merged.dictionary)
    if not trimmed.equals(merged.dictionary):
        merged = trimmed.dictionary_encode()
        positions = merged.indices.take(positions)
    return positions.fill_null(-1).to_numpy(), pd.Index(pd.array(merged.dictionary, dtype="str"))


def _is_trimmed(texts: pa.Array) -> bool:
    return _has_plain_ends(texts) or bool(_trimmed(texts).equals(texts))


def _trimmed(texts: pa.Array) -> pa.Array:
    if _has_plain_ends(texts):
        return texts
    texts = pc.utf8_trim(texts, _PADDING)
    data = texts.buffers()[2].to_pybytes()
    if (b"'" in data or b'"' in data) and pc.any(pc.match_substring_regex(texts, "^['\"=]")).as_py():
        # How spreadsheets are told that a cell is text, and quotes that a space before them hid.
        texts = pc.replace_substring_regex(texts, r"""(?s)^'([=+@-].*)$|^=?"([^"]*)"$""", r"\1\2")
    return pc.if_else(pc.equal(texts, ""), None, texts)


def _has_plain_ends(texts: pa.Array) -> bool:
    """Whether each text begins and ends with an ASCII letter or digit. Most do, and this is quick to see."""
    if texts.type != pa.string() or texts.null_count or not len(texts):
        return not len(texts)
    _, offsets, data = texts.buffers()
    ends = np.frombuffer(offsets, np.int32, len(texts) + 1, 4 * texts.offset)
    if (ends[1:] == ends[:-1]).any():
        return False
    outer = np.frombuffer(data, np.uint8).take(np.concatenate([ends[:-1], ends[1:] - 1]))
    return bool(outer.tobytes().isalnum())


def as_strings(values: pa.Array) -> pa.Array:
    if not pa.types.is_floating(values.type):
        return values.cast(pa.string())
    # Ids often arrive as floats, and must not turn into 1e+15.
    whole = pc.and_(pc.equal(values, pc.floor(values)), pc.less(pc.abs(values), 2.0**63))
    integers = pc.if_else(whole, values, None).cast(pa.int64(), safe=False).cast(pa.string())
    return pc.coalesce(integers, pc.if_else(pc.is_nan(values), None, values).cast(pa.string()))
