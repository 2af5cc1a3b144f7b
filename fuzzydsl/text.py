"""Decodes the bytes of a table, a spec or another tool's file into text whose lines end in LF."""

import codecs
import io
import re
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise

from fuzzydsl.errors import DataError

_ENCODING_ADVICE = "name its encoding with --encoding, or save it as UTF-8"
# NUL is left out, because it indicates UTF-16.
_ASCII_BYTES = bytes(range(1, 128))
_NON_ASCII_BYTES = bytes(range(128, 256))
# Digits, spaces and delimiters end a word. Multibyte encodings use the bytes from 0x40 inside a character.
_WORD = re.compile(rb"[\x40-\xff]+")
# ASCII words, and symbols and units such as £, µg, °C and m³, are no evidence of a language.
_NEUTRAL_WORD = re.compile("[@-\x7f]+|[€£¥§±×°¼½¾‰…]|µ[a-zA-Z]{1,3}|°[CF]|[a-z]{1,2}[²³]".encode("cp1252"))


def decode_text(content: bytes, origin: str, encoding: str | None = None, advice: str = _ENCODING_ADVICE) -> str:
    """Returns the text of `content`, without a byte-order mark.

    Without `encoding`, Unicode and Windows-1252 are detected, and anything else raises a `DataError` that names
    `origin` and ends with `advice`.
    """
    return "".join(decode_blocks([content], origin, encoding, advice))


def decode_blocks(
    blocks: Iterable[bytes], origin: str, encoding: str | None = None, advice: str = _ENCODING_ADVICE
) -> Iterator[str]:
    """The streaming form of `decode_text`. Blocks may end inside a character."""
    decoder = _create_decoder(encoding or "ascii")
    newline_decoder = io.IncrementalNewlineDecoder(None, translate=True)
    is_detecting, seen_bytes, words = not encoding, _ASCII_BYTES, list[bytes]()
    line_number, is_start = 1, True
    for block, next_block in pairwise(chain(filter(None, blocks), [b""])):
        # Legacy encodings share most letters, so any byte value that is new may change the result.
        if is_detecting and (new_bytes := block.translate(None, seen_bytes)):
            sample = (block + next_block).rstrip(_NON_ASCII_BYTES) if next_block and 0 not in block else block
            words = [word for word in dict.fromkeys(words + _WORD.findall(sample)) if not _NEUTRAL_WORD.fullmatch(word)]
            # The numbers in a table outweigh its few words, and would make chardet's result arbitrary.
            sample = sample if 0 in block else b"".join(b" %s " % word for word in words)
            encoding = _detect_encoding(sample, origin, advice)
            decoder, seen_bytes = _create_decoder(encoding), seen_bytes + bytes(set(new_bytes))
            is_detecting = not encoding.startswith("utf")
        try:
            text = newline_decoder.decode(decoder.decode(block, not next_block), not next_block)
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                line_number += error.object.count(b"\n", 0, error.start)
            raise DataError(f"{origin}:{line_number}: this is not {str(encoding).upper()} text; {advice}") from error
        yield text.removeprefix("\ufeff") if is_start else text
        line_number, is_start = line_number + text.count("\n"), is_start and not text


def _create_decoder(encoding: str) -> codecs.IncrementalDecoder:
    try:
        # Unlike `codecs`, this rejects codecs that do not produce text, such as zlib.
        io.TextIOWrapper(io.BytesIO(), encoding)
        return codecs.getincrementaldecoder(encoding)()
    except LookupError as error:
        raise DataError(f"--encoding takes a name such as utf-8 or cp1251, not {encoding!r}") from error


def _detect_encoding(sample: bytes, origin: str, advice: str) -> str:
    """Returns chardet's result. A few words cannot identify a legacy encoding, so it must agree with Windows-1252."""
    from chardet import EncodingEra, detect

    # The Macintosh and MS-DOS code pages have their common letters at 0x81 to 0x8F. Without those bytes they would
    # only outvote Windows-1252 by chance.
    old_eras = EncodingEra.LEGACY_MAC | EncodingEra.DOS if re.search(rb"[\x81-\x8f]", sample) else 0
    eras = EncodingEra.MODERN_WEB | old_eras
    encoding = detect(sample, encoding_era=eras, compat_names=False, empty_input_encoding="cp1252")["encoding"]
    if encoding is None:
        raise DataError(f"cannot detect the encoding of {origin}; if it is text, {advice}")
    for word in () if encoding.startswith("utf") else sample.split():
        detected, western = word.decode(encoding, "replace"), word.decode("cp1252", "replace")
        if detected != western:
            readings = f"{detected[:30]!r} in {encoding} and {western[:30]!r} in cp1252"
            raise DataError(f"the encoding of {origin} is uncertain: one word is {readings}; {advice}")
    return encoding
