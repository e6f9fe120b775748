"""A slow decoder of Tiles that follows the comments in image.proto and shares no code with ours."""

import struct
import zlib

import lz4.block
import numpy as np
import zstandard

from harness_rpc.v1 import image_pb2 as pb

SIZES = {pb.PIXEL_TYPE_GREY: 1, pb.PIXEL_TYPE_RGB: 3, pb.PIXEL_TYPE_DEPTH: 4}


def checksum(image):
    def words(*values):
        return b"".join((value % 2**32).to_bytes(4, "little") for value in values)

    tiles = image.tiles
    text = words(image.width, image.height, image.pixel_type, tiles.base)
    text += words(tiles.compression, tiles.stripe_height)
    for move in tiles.moves:
        text += words(move.dx, move.dy)
    for stripe in tiles.stripes:
        text += words(stripe.layout_size, stripe.residuals_size) + stripe.layout + stripe.residuals
    return zlib.crc32(text)


def unpacked(data, size, compression):
    if len(data) == size:
        return data
    if compression == pb.COMPRESSION_LZ4:
        return lz4.block.decompress(data, uncompressed_size=size)
    return zstandard.decompress(data)


class Reader:
    def __init__(self, data):
        self.data, self.at = data, 0

    def take(self, format):
        values = struct.unpack_from(format, self.data, self.at)
        self.at += struct.calcsize(format)
        return values


def decode(image, base):
    """Takes and gives images as bytes of shape (height, width, bytes in a pixel)."""
    tiles = image.tiles
    assert tiles.checksum == checksum(image)
    base = base if tiles.HasField("base") else None
    new = np.zeros((image.height, image.width, SIZES[image.pixel_type]), np.uint8)
    starts = range(0, image.height, tiles.stripe_height)
    for start, stripe in zip(starts, tiles.stripes, strict=True):
        end = min(start + tiles.stripe_height, image.height)
        if stripe.layout_size == stripe.residuals_size == 0:
            new[start:end] = base[start:end]
            continue
        layout = Reader(unpacked(stripe.layout, stripe.layout_size, tiles.compression))
        residuals = Reader(unpacked(stripe.residuals, stripe.residuals_size, tiles.compression))
        for top in range(start, end, 16):
            heads = []
            for left in range(0, image.width, 64):
                (prediction,) = layout.take("B")
                heads.append((left, prediction, layout.take("<H")[0] if prediction else 0))
            for y in range(top, min(top + 16, end)):
                for left, prediction, corrected in heads:
                    row = new[y, left : left + 64]
                    if prediction == 1:
                        row[...] = new[y - 1, left : left + 64] if y > start else 0
                    else:
                        move = tiles.moves[prediction - 3] if prediction > 2 else pb.RowMove()
                        assert min(y + move.dy, left + move.dx) >= 0
                        row[...] = base[y + move.dy, left + move.dx :][: len(row)]
                    if corrected >> (y - top) & 1:
                        correct(new[y], left, *layout.take("<QQ"), residuals, prediction > 1)
        assert (layout.at, residuals.at) == (stripe.layout_size, stripe.residuals_size)
    return new


def correct(row, left, fresh, repeated, residuals, from_base):
    assert not fresh & repeated
    format = "<I" if row.shape[1] == 4 else "B"
    total = np.zeros_like(row[0].view(format))
    for bit in range((fresh | repeated).bit_length()):
        x = left + bit
        if repeated >> bit & 1:
            assert x > 0
            row[x] = row[x - 1]
        elif fresh >> bit & 1:
            residual = np.array(residuals.take(format * len(total)), format)
            if len(residual) == 3:
                residual[::2] += residual[1]
            total = total + residual if from_base else residual
            row[x].view(format)[:] += total
