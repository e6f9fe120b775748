"""PNG, with its rows filtered natively and deflated in stripes by ISA-L."""

import struct

from isal import isal_zlib

from harness_rpc import _png
from harness_rpc.frames.cores import map_on_cores
from harness_rpc.frames.frame import as_frame
from harness_rpc.frames.pixels import DEPTH, GREY, Pixels

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_ZLIB_HEADER = b"\x78\x01"
_ADLER_MODULUS = 65521
_STRIPE_BYTES = 256 * 1024
_LEVEL = 1


def encode_png(array: Pixels) -> bytes:
    """Returns an RGB or grey array, of any strides, as an 8-bit PNG. Raises ValueError."""
    frame = as_frame(array)
    if frame.pixel_type == DEPTH:
        raise ValueError("PNG can't hold depth")
    pixels, height = frame.pixels, frame.height
    step = max(1, _STRIPE_BYTES * height // pixels.size)

    def deflate(top: int) -> tuple[bytes, int, int]:
        bottom = min(top + step, height)
        rows = _png.filter_rows(pixels, top, bottom, _up_filter_helps(pixels, top, bottom))
        compressor = isal_zlib.compressobj(_LEVEL, wbits=-15)
        # A flush ends a stripe on a byte boundary, so the stripes join into one deflate stream.
        ending = isal_zlib.Z_FINISH if bottom == height else isal_zlib.Z_SYNC_FLUSH
        data = b"".join(
            (b"" if top else _ZLIB_HEADER, compressor.compress(rows), compressor.flush(ending))
        )
        return _chunk(b"IDAT", data), isal_zlib.adler32(rows), len(rows)

    colour_type = 0 if frame.pixel_type == GREY else 2
    header = struct.pack(">IIBBBBB", frame.width, height, 8, colour_type, 0, 0, 0)
    parts = [_SIGNATURE, _chunk(b"IHDR", header)]
    adler = 1
    for chunk, stripe_adler, length in map_on_cores(deflate, range(0, height, step)):
        parts.append(chunk)
        adler = _join_adler(adler, stripe_adler, length)
    return b"".join([*parts, _chunk(b"IDAT", adler.to_bytes(4)), _chunk(b"IEND", b"")])


def _up_filter_helps(pixels: Pixels, top: int, bottom: int) -> bool:
    """Tries both filters on a sample: PNG's Up filter shrinks photos, but enlarges text."""
    start, count = (top + bottom) // 2, max(1, (bottom - top) // 16)
    plain, filtered = (
        len(isal_zlib.compress(_png.filter_rows(pixels, start, start + count, up), _LEVEL))
        for up in (False, True)
    )
    return filtered < plain


def _chunk(name: bytes, data: bytes) -> bytes:
    checksum = isal_zlib.crc32(data, isal_zlib.crc32(name))
    return b"".join((len(data).to_bytes(4), name, data, checksum.to_bytes(4)))


def _join_adler(first: int, second: int, second_length: int) -> int:
    """The Adler-32 of two byte strings joined, from the checksum of each."""
    carried = (first & 0xFFFF) - 1
    low = (carried + (second & 0xFFFF)) % _ADLER_MODULUS
    high = ((first >> 16) + (second >> 16) + carried * second_length) % _ADLER_MODULUS
    return high << 16 | low
