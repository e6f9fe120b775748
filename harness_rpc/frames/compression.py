"""The entropy coders, and which one a link is worth. Loopback needs none, and imports none."""

import threading

from harness_rpc.v1 import image_pb2 as pb

NONE, LZ4, ZSTD = pb.COMPRESSION_UNSPECIFIED, pb.COMPRESSION_LZ4, pb.COMPRESSION_ZSTD

# Up to these speeds, the bytes that a coder saves take longer to send than it takes to run.
_ZSTD_MEGABITS, _LZ4_MEGABITS = 1200, 4000
_SMALLEST_WORTH_PACKING = 64

# A Zstandard context is slow to make, and must stay on one thread.
_contexts = threading.local()


def compression_for(link_megabits: int) -> pb.Compression:
    if not 0 < link_megabits <= _LZ4_MEGABITS:
        return NONE
    return ZSTD if link_megabits <= _ZSTD_MEGABITS else LZ4


def pack(data: bytes, compression: int) -> bytes:
    """The compressed data if that is shorter, else the data."""
    if compression == NONE or len(data) < _SMALLEST_WORTH_PACKING:
        return data
    if compression == LZ4:
        import lz4.block

        packed: bytes = lz4.block.compress(data, store_size=False)
    else:
        import zstandard

        if not hasattr(_contexts, "packer"):
            # Few, long matches: the masks took the short ones, and Huffman coding does the rest.
            quick = zstandard.ZstdCompressionParameters.from_level(1, min_match=7, hash_log=10)
            _contexts.packer = zstandard.ZstdCompressor(compression_params=quick)
        packed = _contexts.packer.compress(data)
    return packed if len(packed) < len(data) else data


def unpack(packed: bytes, size: int, compression: int) -> bytes:
    """Gives exactly `size` bytes and allocates no more, or raises ValueError."""
    if len(packed) == size:
        return packed
    data = b""
    if compression == LZ4 and size:
        import lz4.block

        try:
            data = lz4.block.decompress(packed, uncompressed_size=size)
        except lz4.block.LZ4BlockError:
            raise ValueError("a stripe is not valid LZ4") from None
    elif compression == ZSTD:
        import zstandard

        if not hasattr(_contexts, "unpacker"):
            _contexts.unpacker = zstandard.ZstdDecompressor()
        try:
            if zstandard.frame_content_size(packed) == size:
                data = _contexts.unpacker.decompress(packed, allow_extra_data=False)
        except zstandard.ZstdError:
            raise ValueError("a stripe is not valid Zstandard") from None
    if not data or len(data) != size:
        raise ValueError(f"a stripe does not hold the {size} bytes that it states")
    return data
