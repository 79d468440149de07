"""Generated video: textured puppets who act in front of a textured scene."""

import csv
from dataclasses import dataclass

import cv2
import numpy as np

from stream import Frame

SIZE = 320, 240
ACTIONS = "flap", "hop", "scissor"


def texture(seed, width, height, grain=6):
    noise = np.random.default_rng(seed).random((height // grain + 2, width // grain + 2))
    smooth = cv2.resize(noise, None, fx=grain, fy=grain, interpolation=cv2.INTER_CUBIC)
    return (smooth[:height, :width].clip(0, 1) * 200 + 25).astype(np.uint8)


@dataclass
class Puppet:
    action: str
    x: float = 160
    y: float = 120
    height: float = 120
    start: float = -np.inf
    end: float = np.inf
    drift: float = 0  # pixels a second
    seed: int = 0

    def box(self, time):
        x = self.x + self.drift * time
        return (
            x - 0.4 * self.height,
            self.y - 0.55 * self.height,
            0.8 * self.height,
            1.1 * self.height,
        )

    def draw(self, image, time):
        swing = np.sin(7 * (np.clip(time, self.start, self.end) + self.seed))
        arms, legs, lift = (self.action == each for each in ("flap", "scissor", "hop"))
        x, y, unit = self.x + self.drift * time, self.y + 7 * lift * swing, self.height / 100
        y += 2 * swing  # nobody holds quite still
        limbs = [(0, -50, 0, 22, 55)]  # the pivot, the angle, the width and the length
        for side in (-1, 1):
            limbs.append((11 * side, -32, side * (55 + 45 * arms * swing), 10, 32))
            limbs.append((6 * side, 3, side * (15 + 14 * legs * swing), 11, 47))
        for number, (dx, dy, angle, width, length) in enumerate(limbs):
            skin = texture(100 * self.seed + number, 2 * width, 2 * length)
            move = cv2.getRotationMatrix2D((width, 0), angle, unit / 2)
            move[:, 2] += x + dx * unit - width, y + dy * unit
            cv2.warpAffine(skin, move, SIZE, image, borderMode=cv2.BORDER_TRANSPARENT)


def film(puppets, seconds, *, rate=30, seed=0, pan=0, noise=0, size=SIZE, origin=0):
    """Frames, with the camera panning at `pan` pixels a second."""
    scene, rng = texture(seed + 999, SIZE[0] * 2, SIZE[1], 12), np.random.default_rng(seed)
    for number in range(round(seconds * rate)):
        time = number / rate
        shift = np.float32([[1, 0, -pan * time], [0, 1, 0]])
        image = cv2.warpAffine(scene, shift, SIZE, borderMode=cv2.BORDER_REFLECT)
        for puppet in puppets:
            puppet.draw(image, time)
        if noise:
            image = (image + rng.normal(0, noise, image.shape)).clip(0, 255).astype(np.uint8)
        yield Frame(origin + time, image=cv2.resize(image, size))


def write_video(path, frames, rate=30):
    frames = list(frames)
    writer = cv2.VideoWriter(
        str(path), cv2.VideoWriter.fourcc(*"MJPG"), rate, frames[0].image.shape[::-1]
    )
    for frame in frames:
        writer.write(cv2.cvtColor(frame.image, cv2.COLOR_GRAY2BGR))
    writer.release()
    return path


def write_dataset(folder, takes=8, *, boxes=True):
    """The last two takes of each action are for testing."""
    listing = [("file", "activity", "split")]
    rows = [("file", "label", "frame", "x", "y", "w", "h")]
    rng = np.random.default_rng(0)
    for action in ACTIONS:
        for take in range(takes):
            seed, name = len(listing), f"{action}_{take}.avi"
            place = rng.uniform(100, 220), rng.uniform(100, 140), rng.uniform(70, 160)
            puppet = Puppet(action, *place, drift=rng.uniform(-12, 12), seed=seed)
            write_video(folder / name, film([puppet], 1.4, rate=15, seed=seed), 15)
            listing.append((name, action, "train" if take < takes - 2 else "test"))
            rows += [(name, action, frame, *puppet.box(frame / 15)) for frame in range(21)]
    for name, table in (("recordings.csv", listing), ("boxes.csv", rows))[: 1 + boxes]:
        with (folder / name).open("w", newline="") as file:
            csv.writer(file).writerows(table)
    return folder
