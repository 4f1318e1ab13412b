import json
import struct

import numpy as np
from PIL import Image

import headwise
from headwise.demo.portrait import demo_frames


def test_refining_keeps_every_row_and_the_head_can_be_saved(tmp_path):
    frames = tmp_path / "frames"
    frames.mkdir()
    for index, (_, image) in enumerate(demo_frames(20)):
        Image.fromarray(image).save(frames / f"{index}.png")
    once = [frame.heads for frame in headwise.track(frames)]
    run = headwise.track(frames, refine=True, keep_heads=True)
    twice = [frame.heads for frame in run]
    assert [[head.track_id for head in heads] for heads in twice] == [[0]] * 20
    changes = [a.pose.angle_to_deg(b.pose) for (a,), (b,) in zip(once, twice, strict=True)]
    assert 0 < np.mean(changes) < 5

    run.save_heads(tmp_path / "head.glb")
    content = (tmp_path / "head.glb").read_bytes()
    magic, version, size, text_size = struct.unpack_from("<4sIII", content)
    assert (magic, version, size) == (b"glTF", 2, len(content))
    assert [node["name"] for node in json.loads(content[20 : 20 + text_size])["nodes"]] == ["head 0"]
