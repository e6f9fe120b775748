"""Records scenes into the cache: `python -m benchmarks.scenes.capture NAME...`."""

import contextlib
import importlib.util
import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.scenes import CACHE, article, desktop, file_of, takes

Frames = Iterator[np.ndarray]


def doom() -> Frames:
    import vizdoom

    game = vizdoom.DoomGame()
    game.set_doom_game_path(str(Path(vizdoom.__file__).with_name("freedoom2.wad")))
    game.set_doom_map(takes.current().doom_map)
    game.set_screen_resolution(vizdoom.ScreenResolution.RES_1280X720)
    game.set_screen_format(vizdoom.ScreenFormat.RGB24)
    game.set_available_buttons([vizdoom.Button.TURN_LEFT, vizdoom.Button.MOVE_FORWARD])
    game.set_render_hud(True)
    game.set_window_visible(False)
    game.set_seed(0)
    game.init()
    try:
        game.make_action([0, 1], 30)
        game.make_action([0, 0], 30)
        for _ in range(48):
            game.make_action([1, 0], 2)
            yield game.get_state().screen_buffer.copy()
    finally:
        game.close()


def tiny() -> Frames:
    for frame in doom():
        yield np.asarray(Image.fromarray(frame).resize((84, 84), Image.Resampling.BOX))


def robot() -> Frames:
    os.environ["MUJOCO_GL"] = "osmesa"
    import mujoco

    package = Path(importlib.util.find_spec("gymnasium_robotics").origin).parent
    kitchen = package / "envs/assets/kitchen_franka/kitchen_assets/kitchen_env_model.xml"
    model = mujoco.MjModel.from_xml_path(str(kitchen))
    data = mujoco.MjData(model)
    rest = np.array([0.15, -1.77, 1.84, -2.48, 0.26, 0.71, 1.59])
    swing = np.array(takes.current().swing)
    data.qpos[:7] = rest
    camera = mujoco.MjvCamera()
    camera.lookat[:] = -0.2, 0.5, 2.0
    camera.distance, camera.azimuth, camera.elevation = takes.current().camera
    with mujoco.Renderer(model, 480, 640) as renderer:
        for phase in np.linspace(0, 1, 48):
            data.ctrl[:7] = rest + swing * phase
            mujoco.mj_step(model, data, nstep=round(0.05 / model.opt.timestep))
            renderer.update_scene(data, camera)
            yield renderer.render()


def noise() -> Frames:
    import skimage.data

    original = Image.fromarray(getattr(skimage.data, takes.current().photo)())
    photo = np.asarray(original.resize((1380, 920), Image.Resampling.LANCZOS))
    random = np.random.default_rng(0)
    for left in range(0, 48, 3):
        light = photo[100:820, left : left + 1280].astype(np.float32)
        # Read noise, plus shot noise that grows with the light.
        sensed = light + random.standard_normal(light.shape) * np.sqrt(4 + 0.1 * light)
        yield sensed.round().clip(0, 255).astype(np.uint8)


RECORDERS = {
    "tiny": tiny,
    "robot": robot,
    "doom": doom,
    "web": article.scroll,
    "desktop": desktop.typing,
    "noise": noise,
}


def record(name: str) -> None:
    print(f"Capturing the scene {name}", file=sys.stderr)
    CACHE.mkdir(parents=True, exist_ok=True)
    # Doom writes into the current folder, and a capture cut short must leave no clip.
    with tempfile.TemporaryDirectory(dir=CACHE) as scratch, contextlib.chdir(scratch):
        np.save("clip.npy", np.stack(list(RECORDERS[name]())))
        Path("clip.npy").replace(file_of(name))


if __name__ == "__main__":
    for name in sys.argv[1:]:
        record(name)
