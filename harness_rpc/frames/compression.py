"""LZ4 and Zstandard for tiles, chosen by bandwidth. Each is imported only when it is needed."""

import threading

from harness_rpc.v1 import image_pb2 as pb

NONE, LZ4, ZSTD = pb.COMPRESSION_UNSPECIFIED, pb.COMPRESSION_LZ4, pb.COMPRESSION_ZSTD

# Up to these speeds, compressing takes less time than sending the bytes that it saves.
_ZSTD_MEGABITS, _LZ4_MEGABITS = 1500, 4000
_MIN_BYTES = 64

# A Zstandard context is slow to make, and must stay on one thread.
_contexts = threading.local()


def compression_for(link_megabits: int) -> pb.Compression:
    if not 0 < link_megabits <= _LZ4_MEGABITS:
        return NONE
    return ZSTD if link_megabits <= _ZSTD_MEGABITS else LZ4


def compress(data: bytes, compression: int) -> bytes:
    """The compressed data if that is shorter, else the data."""
    if compression == NONE or len(data) < _MIN_BYTES:
        return data
    if compression == LZ4:
        import lz4.block

        compressed: bytes = lz4.block.compress(data, store_size=False)
    else:
        import zstandard

        if not hasattr(_contexts, "compressor"):
            # Look only for long matches: the tiles' bit masks already cover the short ones.
            tuned = zstandard.ZstdCompressionParameters.from_level(1, min_match=7, hash_log=10)
            _contexts.compressor = zstandard.ZstdCompressor(compression_params=tuned)
        compressed = _contexts.compressor.compress(data)
    return compressed if len(compressed) < len(data) else data


def decompress(compressed: bytes, size: int, compression: int) -> bytes:
    """Gives exactly `size` bytes and allocates no more, or raises ValueError."""
    if len(compressed) == size:
        return compressed
    data = b""
    if compression == LZ4 and size:
        import lz4.block

        try:
            data = lz4.block.decompress(compressed, uncompressed_size=size)
        except lz4.block.LZ4BlockError:
            raise ValueError("a stripe is not valid LZ4") from None
    elif compression == ZSTD:
        import zstandard

        if not hasattr(_contexts, "decompressor"):
            _contexts.decompressor = zstandard.ZstdDecompressor()
        try:
            if zstandard.frame_content_size(compressed) == size:
                data = _contexts.decompressor.decompress(compressed, allow_extra_data=False)
        except zstandard.ZstdError:
            raise ValueError("a stripe is not valid Zstandard") from None
    if not data or len(data) != size:
        raise ValueError(f"a stripe does not hold the {size} bytes that it states")
    return data
