import pytest

from fuzzydsl.errors import DataError
from fuzzydsl.text import decode_blocks, decode_text


def create_csv(labels, ascii_row_count=0):
    cells = ["plain"] * ascii_row_count + labels.split(",") * 20
    return "size,mass,kind\n" + "".join(f"{row * 0.37:.2f},{row * 7},{cell}\n" for row, cell in enumerate(cells))


def decode_in_blocks(content, block_size):
    blocks = (content[start : start + block_size] for start in range(0, len(content), block_size))
    return "".join(decode_blocks(blocks, "a.csv"))


@pytest.mark.parametrize("ascii_row_count", [0, 500])
@pytest.mark.parametrize(
    "labels",
    ["café,tea", "München,Köln", "São Paulo,Brasília", "España,México", "m²,ft", "°C,José", "£5,£7", "°C,µg/m³"],
)
def test_windows_1252_is_detected_among_numbers(labels, ascii_row_count):
    text = create_csv(labels, ascii_row_count)
    assert decode_text(text.encode("cp1252"), "a.csv") == text
    assert decode_in_blocks(text.encode("cp1252"), 1000) == text


@pytest.mark.parametrize("ascii_row_count", [0, 500])
@pytest.mark.parametrize(
    ("encoding", "labels"),
    [
        ("cp1251", "да,нет"),
        ("cp1251", "м,ж"),
        ("cp1250", "Łódź,Kraków"),
        ("cp1250", "červená,modrá"),
        ("cp1251", "°C,да"),
        ("gbk", "男,女"),
        ("gbk", "北京,上海"),
        ("shift_jis", "東京,大阪"),
        ("cp1254", "kadın,erkek"),
        ("mac_roman", "café,thé"),
        ("cp850", "München,Köln"),
    ],
)
def test_other_legacy_encodings_need_the_option(encoding, labels, ascii_row_count):
    text = create_csv(labels, ascii_row_count)
    with pytest.raises(DataError, match=r"a\.csv.*--encoding"):
        decode_in_blocks(text.encode(encoding), 1000)
    assert decode_text(text.encode(encoding), "a.csv", encoding) == text


def test_a_late_letter_outside_windows_1252_is_refused():
    # The first labels have the same bytes in Windows-1250 and Windows-1252.
    text = create_csv("Kraków") + "1,2,plain\n" * 500 + "1,2,Łódź\n3,4,Gdańsk\n"
    with pytest.raises(DataError, match="'Łódź' in cp1250"):
        decode_in_blocks(text.encode("cp1250"), 1000)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
def test_unicode_is_decoded_at_any_block_boundary(encoding):
    text = create_csv("é,北京,😀", 5)
    for block_size in range(100, 130):
        assert decode_in_blocks(text.replace("\n", "\r\n").encode(encoding), block_size) == text


def test_a_symbol_in_utf8_is_not_read_as_windows_1252():
    text = create_csv("£5,µg,°C,m³,€")
    assert decode_text(text.encode(), "a.csv") == text


def test_an_invalid_byte_is_reported_with_its_line_number():
    with pytest.raises(DataError, match=r"a\.csv:302: this is not UTF-8 text"):
        decode_in_blocks(b"kind\n" + "café\n".encode() * 300 + b"th\xe9\n", 100)


def test_a_codec_that_is_not_a_text_encoding_is_refused():
    with pytest.raises(DataError, match="--encoding takes a name"):
        decode_text(b"a", "a.csv", "zlib")
