import os
import random
import re
import shutil
import threading
import tracemalloc
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from mcap.reader import make_reader
from mcap.stream_reader import StreamReader
from mcap.writer import Writer

from harness_rpc import RecordError, add_to_record, open_record
from harness_rpc.frames import Frame
from harness_rpc.records import background
from harness_rpc.records.writer import Event, RecordedImage, RecordWriter
from harness_rpc.v1 import image_pb2, record_pb2
from tests.records.conftest import launch
from tests.records.games import scene
from tests.records.test_recording import shows

# Written by release 0.1.0. Every later one must read it; never write it anew.
GOLDEN = Path(__file__).with_name("format-1.mcap")
GOLDEN_STEPS = 22


def decoded(file):
    """Every message, by the MCAP library and the file's own schemas alone."""
    with file.open("rb") as stream:
        assert list(StreamReader(stream, validate_crcs=True).records)
        stream.seek(0)
        for schema, channel, message in make_reader(stream, validate_crcs=True).iter_messages():
            pool = descriptor_pool.DescriptorPool()
            for each in descriptor_pb2.FileDescriptorSet.FromString(schema.data).file:
                pool.Add(each)
            kind = message_factory.GetMessageClass(pool.FindMessageTypeByName(schema.name))
            yield channel.topic, kind.FromString(message.data)


def test_the_record_of_the_first_release_opens():
    with open_record(GOLDEN) as record:
        assert (record.format_version, record.task, record.seed) == (1, "play", 4)
        assert record.profile["kind"] == "game" and record.outcome.success
        assert [step.command["dx"] for step in record] == list(range(GOLDEN_STEPS))
        assert [attempt.reasons[0].check for attempt in record.steps[3].rejected] == ["turn"]
        assert all(shows(moment, moment.step) for moment in record.moments)
        assert record.attachment("transcript.json") == {"input_tokens": 12}


def test_other_tools_decode_every_message_and_find_previews(launched, file):
    launched.reset(seed=3, record=file).ticks([{"dx": 1}, {"dx": 2}])
    launched.outcome()
    topics = {}
    for topic, message in decoded(file):
        topics.setdefault(topic, []).append(message)
    assert topics["/start"][0].seed == 3 and topics["/end"][0].outcome.steps == 2
    assert [each.command.game.dx for each in topics["/commands"]] == [1, 2]
    assert len(topics["/moments"]) == len(topics["/cameras/screen"]) == 3
    first, *_, last = topics["/previews/screen"]
    assert first.DESCRIPTOR.full_name == "foxglove.CompressedImage"
    assert first.format == "jpeg" and first.data.startswith(b"\xff\xd8") and last.data != first.data


def test_a_record_cut_at_any_byte_opens_up_to_the_cut(file):
    with launch(size=[8, 4]) as worker:
        worker.reset(record=file).ticks([{"dx": 1}, {"dx": 2}, {"dx": 3}])
        worker.outcome()
    counts = []
    # Schemas are most of so small a file, and a cut in one is like the next.
    whole = file.read_bytes()
    first, last = whole.index(b"/end"), whole.index(b"harness-rpc.index") + 200
    for size in reversed(range(len(whole))):
        if size % 13 and not (size < 100 or first < size < last or size > len(whole) - 100):
            continue
        os.truncate(file, size)
        with open_record(file) as record:
            counts.append(count := len(record.steps))
            if count and size % 8 == 0:
                assert record.steps[-1].command["dx"] == count
                assert np.array_equal(record.steps[-1].after.images["screen"], scene(count, 8, 4))
    assert counts == sorted(counts, reverse=True) and set(counts) == {0, 1, 2, 3}


def test_adding_to_a_cut_record_loses_no_step_and_makes_it_valid(file):
    whole = GOLDEN.read_bytes()
    for size in random.Random(0).sample(range(200, len(whole)), 12):
        file.write_bytes(whole[:size])
        steps = list(open_record(file))
        add_to_record(file, "note", "cut")
        record = open_record(file)
        assert list(record) == steps and record.attachment("note") == "cut"
        assert all(shows(moment, moment.step) for moment in record.moments)
        assert sum(topic == "/commands" for topic, _ in decoded(file)) == len(record.attempts)


def test_a_damaged_record_gives_right_images_or_one_clear_error(file):
    whole, rng, errors = GOLDEN.read_bytes(), random.Random(1), 0
    for _ in range(150):
        place = rng.randrange(len(whole)) if rng.random() < 0.5 else -rng.randrange(9, 400)
        file.write_bytes(whole[:place] + rng.randbytes(8) + whole[place + 8 :])
        try:
            for step in open_record(file):
                assert shows(step.after, step.after.number)
        except RecordError as error:
            assert "\n" not in str(error)
            errors += 1
    assert errors


def test_no_flipped_bit_changes_what_is_read_or_lets_an_addition_cut_the_file(launched, file):
    launched.reset(seed=5, record=file).ticks([{"dx": 1}, {"dx": 2}, {"dx": 9999}])
    launched.outcome()
    add_to_record(file, "verdicts.json", {"reward": 12345})

    def read():
        with open_record(file) as record:
            added = {name: record.attachment(name) for name in record.attachments}
            cameras = [list(moment.images) for moment in record.moments]
            return record.seed, record.outcome, list(record), record.attempts[:], cameras, added

    whole, right, rng, refused = file.read_bytes(), read(), random.Random(2), 0
    # Around the small messages, as images and schemas are most of the file.
    marks = re.finditer(rb'"ticks"|screen|12345|harness-rpc\.index|play', whole)
    for place in (mark.start() + rng.randrange(-80, 80) for mark in marks for _ in range(12)):
        damaged = bytearray(whole)
        damaged[place] ^= 1 << rng.randrange(8)
        file.write_bytes(damaged)
        try:
            assert read() == right, place
        except RecordError:
            refused += 1
        with suppress(RecordError):
            add_to_record(file, "note", "")
        assert file.stat().st_size >= len(whole), place
    assert refused > 20


def test_steps_come_in_any_order_and_from_many_threads():
    record, right = open_record(GOLDEN), []

    def read(seed):
        for number in random.Random(seed).choices(range(GOLDEN_STEPS), k=30):
            right.append(shows(record.steps[number].after, number + 1))

    threads = [threading.Thread(target=read, args=(seed,)) for seed in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert right == [True] * 90
    assert [step.step for step in record.steps[-2:]] == [20, 21]
    with pytest.raises(IndexError):
        record.steps[GOLDEN_STEPS]
    step = record.steps[0]
    assert not step.before.images["screen"].flags.writeable
    record.close()
    with pytest.raises(RecordError, match="is closed"):
        _ = step.after.images


def test_12000_steps_open_and_seek_with_the_reads_and_memory_of_120(tmp_path, monkeypatch):
    with launch(size=[8, 4]) as worker:
        for count in (120, 12_000):
            env = worker.reset(record=tmp_path / f"{count}.mcap")
            for _ in range(count // 120):
                env.ticks([{}] * 120)
    reads, pread = [], os.pread
    monkeypatch.setattr(os, "pread", lambda fd, size, at: reads.append(size) or pread(fd, size, at))

    def cost(count):
        reads.clear()
        tracemalloc.start()
        with open_record(tmp_path / f"{count}.mcap") as record:
            assert len(record.steps) == count
            pixels = record.steps[count - 10].after.images["screen"]
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert np.array_equal(pixels, scene(count - 9, 8, 4))
        return np.array([len(reads), sum(reads), peak])

    cost(120)
    assert all(cost(12_000) <= 2 * cost(120))


def test_listing_steps_decodes_no_image(monkeypatch):
    monkeypatch.delattr("harness_rpc.frames.ImageDecoder.decode")
    assert sum(step.reward for step in open_record(GOLDEN)) == GOLDEN_STEPS / 2


def test_attachments_come_back_as_they_were_added(file):
    shutil.copy(GOLDEN, file)
    added = {"patch.diff": "é\n", "world.log": b"\0\xff", "transcript.json": [{"tokens": 2**63}]}
    added |= {"verdict.json": {"judge": "good"}, "error.json": ["a run's names, and not its own"]}
    for name, content in added.items():
        add_to_record(file.parent, name, content)
    record = open_record(file)
    assert {name: record.attachment(name) for name in record.attachments} == added
    assert list(record) == list(open_record(GOLDEN)) and record.verdict == "passed"
    with file.open("rb") as stream:
        assert set(added) < {each.name for each in make_reader(stream).iter_attachments()}
    before = file.read_bytes()
    for name, content in (("../up", ""), ("harness-rpc.index", b""), ("set", {1})):
        with pytest.raises(RecordError):
            add_to_record(file, name, content)
    assert file.read_bytes() == before


def test_nothing_is_added_while_the_episode_goes_on(worker, file):
    worker.reset(record=file)
    with pytest.raises(RecordError, match="still being written"):
        add_to_record(file, "early", "")
    worker.outcome()
    add_to_record(file, "late", "")


def test_what_is_no_record_of_this_version_is_refused(file):
    with pytest.raises(RecordError, match="No such file"):
        open_record(file.parent)
    file.write_text("hello, world")
    with pytest.raises(RecordError, match="not an MCAP file"):
        open_record(file)
    writer = Writer(str(file))
    writer.start()
    writer.finish()
    with pytest.raises(RecordError, match="not an episode's record"):
        add_to_record(file, "note", "")
    stated = b"format_version\1\0\0\0"
    file.write_bytes(GOLDEN.read_bytes().replace(stated + b"1", stated + b"3"))
    with pytest.raises(RecordError, match="format_version is '3', and this release reads up to 2"):
        open_record(file)


def test_a_slow_disk_makes_the_worker_wait_and_drops_nothing(file, monkeypatch):
    disk, add = threading.Event(), RecordWriter.add
    monkeypatch.setattr(RecordWriter, "add", lambda *both: disk.wait() and add(*both))
    frame, count = Frame(np.zeros((1024, 1024), np.float32), "depth"), []

    def play():
        for step in range(20):
            image = RecordedImage(frame, image_pb2.Image(camera="depth"))
            writing.put(Event(step, 0, record_pb2.RecordedMoment(state_json="{}"), (image,)))
            count.append(step)

    with file.open("x+b") as stream:
        writing = background.BackgroundWriter(stream.fileno())
        (player := threading.Thread(target=play)).start()
        player.join(0.2)
        waiting = len(count)
        disk.set()
        player.join()
        writing.close()
    assert waiting * frame.pixels.nbytes <= background.MAX_WAITING_BYTES
    assert len(open_record(file).moments) == 20
