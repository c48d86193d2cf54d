"""Three small PNG images with a palette, made with zlib, as base64."""

import base64
import struct
import zlib


def chunk(kind: bytes, data: bytes) -> bytes:
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def image(width: int, height: int) -> bytes:
    rows = b"".join(b"\0" + bytes((x + y * y) % 3 for x in range(width)) for y in range(height))
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 3, 0, 0, 0))
    palette = chunk(b"PLTE", bytes.fromhex("000000ff8000ffffff"))
    return b"\x89PNG\r\n\x1a\n" + header + palette + chunk(b"IDAT", zlib.compress(rows, 0)) + chunk(b"IEND", b"")


with open("tests/data/reference/png_base64.txt", "w") as file:
    for height in (2, 3, 4):
        print(base64.b64encode(image(3, height)).decode(), file=file)
