"""What changes a generated picture and is no change of shot: light, overlays, wear and coding."""

import subprocess
import tempfile
from pathlib import Path

import cv2
import numpy as np

from tools.fit.scene_canvas import (BLACK, FRAMES, WHITE, Canvas, Colour, Field, Shot, blurred,
                                    masked, mix, scaled, warped, write)
from tools.fit.scene_footage import Picture


def graded(picture: Picture, gain: float, lift: float = 0, saturation: float | None = None,
           tint: Colour = BLACK) -> Picture:
    saturation = min(gain, 1.3) if saturation is None else saturation
    matrix = np.array([[gain, 0, 0, 16 * (1 - gain) + lift],
                       [0, saturation, 0, tint[1] - 128 * saturation],
                       [0, 0, saturation, tint[2] - 128 * saturation]])
    return np.asarray(cv2.min(cv2.transform(picture, matrix), (235, 240, 240, 0)))


def look(canvas: Canvas) -> Picture:
    """A random grade, as a table for cv2.LUT."""
    levels = np.clip((np.arange(256) - 16) / 219, 0, 1)
    gain = canvas.choice((1, 1, 1, canvas.uniform(0.5, 1.3), canvas.spread(0.1, 0.7)))
    gamma = canvas.choice((1, canvas.spread(0.6, 2.2)))
    lift = canvas.choice((0, 0, canvas.uniform(0, 0.6) * max(1 - gain, 0)))
    saturation = canvas.choice((0, 1, 1, 1, 1, canvas.uniform(0.2, 1.4))) * min(gain, 1)
    luma = 16 + 219 * np.minimum(lift + gain * levels ** gamma, 1)
    blue, red = (128 + saturation * (np.arange(256) - 128 + canvas.gauss(0, 5)) for _ in range(2))
    return np.asarray(np.dstack((luma, blue, red)).round().clip(0, 255), np.uint8)


def light_curve(canvas: Canvas, length: int) -> Field:
    """How far a lamp is on in each frame."""
    frames = np.arange(FRAMES)
    start = canvas.randrange(length)
    curve = canvas.choice((
        np.clip((frames - start) / canvas.choice((1, 1, 1, 2, 4)), 0, 1),
        (frames >= start) & (frames < start + canvas.randint(4, 40)),
        np.clip(canvas.spread(2, 10) * canvas.wander(canvas.spread(2, 10)), 0, 1),
        np.clip((frames - start / 2) / canvas.spread(4, 40), 0, 1),
        np.clip(0.5 + (frames - length / 2) / (length * canvas.uniform(0.6, 2)), 0, 1),
        np.clip(0.5 + 0.6 * canvas.wander(canvas.spread(15, 80)), 0, 1),
        canvas.wander(canvas.spread(1, 10)) > canvas.uniform(-0.6, 0.6),
        np.clip(0.5 + canvas.spread(0.1, 0.8) * canvas.wander(canvas.spread(1, 8)), 0, 1),
        (frames >= start) * np.exp(-np.abs(frames - start) / canvas.spread(1, 12)),
    )).astype(np.float32)
    return np.asarray(curve)


def lit(canvas: Canvas, shot: Shot, length: int) -> Shot:
    """A lamp that is switched, dimmed or flickers, over all of the picture or a part."""
    curve = light_curve(canvas, length)
    if canvas.chance(0.5):
        curve = 1 - curve
    gain = canvas.choice((canvas.spread(0.03, 0.4), canvas.spread(0.2, 0.8),
                          canvas.spread(1.2, 3.5)))
    if np.abs(np.diff(curve)).max() < 0.2:
        gain = max(gain, 0.25)  # Slowly down to less is a fade.
    lift = canvas.choice((0, 0, canvas.uniform(0, 70))) if gain > 1 else 0
    tint = (0, 128 + canvas.gauss(0, 9), 128 + canvas.gauss(0, 9)) if canvas.chance(0.5) else BLACK
    reach = canvas.choice((
        None, None,
        np.clip(canvas.uniform(1, 3) * (canvas.clouds(canvas.spread(20, 120)) - 0.2), 0, 1),
        canvas.glow(canvas.uniform(-1, 1), canvas.uniform(-1, 1), canvas.uniform(0.5, 2))))
    grain = canvas.choice((0, canvas.uniform(0, 6))) if gain < 1 else 0
    saturation = canvas.choice((None, 1.0))

    def with_lamp(frame: int) -> Picture:
        picture, share = shot(frame), float(curve[frame])
        if share < 0.01:
            return picture
        changed = graded(picture, gain, lift, saturation, tint)
        if grain:
            changed = noisy(canvas, changed, grain)
        if reach is None:
            return mix(picture, changed, share)
        return np.asarray(cv2.blendLinear(picture, changed, 1 - share * reach, share * reach))
    return with_lamp


def blacked_out(canvas: Canvas, shot: Shot, length: int) -> Shot:
    """The lamps fail now and then, and leave a trace of light from elsewhere."""
    is_out = canvas.wander(canvas.spread(3, max(length, 4))) > canvas.uniform(-0.4, 0.4)
    is_out[0] &= canvas.chance(0.5)
    afterglow = canvas.choice((0, canvas.uniform(0.05, 0.4), canvas.uniform(0.05, 0.4)))
    shares = np.where(is_out, afterglow * np.convolve(~is_out, (0.7, 0, 1), "same") / 1.7, 1)
    trace = canvas.spread(0.025, 0.2) * canvas.choice((
        np.ones_like(canvas.x), 2 * canvas.clouds(canvas.spread(15, 100)) ** 2,
        2 * canvas.glow(canvas.uniform(-1, 1), canvas.uniform(-1, 1), canvas.uniform(0.6, 2))))
    dark = canvas.flat((canvas.uniform(16, 28), canvas.gauss(128, 2), canvas.gauss(128, 2)))
    return lambda frame: shot(frame) if shares[frame] == 1 else masked(
        dark, shot(frame), trace + float(shares[frame]) * (1 - trace))


def exposed(canvas: Canvas, shot: Shot) -> Shot:
    """A camera that sets its own exposure."""
    gains = np.exp(canvas.spread(0.1, 0.7) * canvas.wander(canvas.spread(8, 70)))
    return lambda frame: graded(shot(frame), float(gains[frame]))


def flared(canvas: Canvas, shot: Shot, length: int) -> Shot:
    """Fireworks that burst and die away, or a flare that drifts over the lens."""
    drifts = canvas.chance(0.4)
    lights = []
    for _ in range(1 if drifts else canvas.randint(1, 2 + length // 12)):
        shape = canvas.glow(canvas.uniform(-0.8, 0.8), canvas.uniform(-1, 0.5),
                            canvas.spread(0.2, 1.2))
        if not drifts and canvas.chance(0.6):
            shape = shape * np.clip(4 * canvas.clouds(canvas.spread(1.5, 6)) - 1.8, 0.15, 1)
        age = np.arange(FRAMES) - canvas.randrange(length)
        curve = np.clip((age + 1) / canvas.choice((1, 1, 2, 4)), 0, 1) * np.exp(
            -np.abs(age) / canvas.spread(2, 15))
        if drifts:
            curve = np.clip(canvas.wander(canvas.spread(2, 80)), 0, 1)
        lights.append((shape, curve * canvas.uniform(0.4, 1), canvas.flat(canvas.colour(235))))
    pace = canvas.uniform(-4, 4) if drifts else 0

    def with_lights(frame: int) -> Picture:
        picture = shot(frame)
        for shape, curve, colour in lights:
            if curve[frame] > 0.02:
                shares = float(curve[frame]) * np.roll(shape, int(pace * frame), axis=1)
                picture = cv2.blendLinear(picture, colour, 1 - shares, shares)
        return picture
    return with_lights


NOISE = np.random.default_rng(0).normal(0, 32, (1300, 1600)).clip(-127, 127).astype(np.int8)


def noisy_plane(canvas: Canvas, plane: Picture, deviation: float) -> Picture:
    height, width = plane.shape
    top, left = canvas.randrange(len(NOISE) - height), canvas.randrange(NOISE.shape[1] - width)
    return np.asarray(cv2.addWeighted(plane, 1, NOISE[top:top + height, left:left + width],
                                      deviation / 32, 0, dtype=cv2.CV_8U))


def noisy(canvas: Canvas, picture: Picture, deviation: float) -> Picture:
    luma, blue, red = cv2.split(picture)
    return np.asarray(cv2.merge([noisy_plane(canvas, luma, deviation), blue, red]))


def wear(canvas: Canvas, film: list[Picture]) -> list[Picture]:
    """Old film flickers, weaves in the gate, and has blotches and scratches."""
    flicker, weave, dirt = canvas.spread(0.02, 0.25), canvas.uniform(0, 1.2), canvas.random()
    saturation = canvas.choice((0, 0, 0.6))
    worn = []
    for picture in film:
        centre = (canvas.gauss(canvas.width / 2, weave), canvas.gauss(canvas.height / 2, weave))
        picture = graded(warped(picture, canvas.size, centre, 1), 0.9 + canvas.gauss(0, flicker),
                         canvas.gauss(0, 20 * flicker), saturation)
        while canvas.chance(0.7 * dirt):
            x, y = canvas.randrange(canvas.width), canvas.randrange(canvas.height)
            axes = canvas.choice(((0, canvas.height),
                                  (int(canvas.spread(1, 12)), canvas.randint(1, 6))))
            cv2.ellipse(picture, (x, y), axes, 0, 0, 360, canvas.choice((BLACK, WHITE)), -1)
        worn.append(picture)
    return worn


def graphic(canvas: Canvas, photo: Picture) -> Picture:
    """A whole picture of the stuff that banners are made of."""
    if canvas.chance(0.2):
        return photo
    if canvas.chance(0.2):
        squares = canvas.arrays.random((canvas.randint(8, 40), canvas.randint(15, 60), 1)) < 0.5
        return np.asarray(cv2.resize(np.where(squares, WHITE, BLACK).astype(np.uint8), canvas.size,
                                     interpolation=cv2.INTER_NEAREST))
    picture, top = canvas.flat(BLACK), 0
    while top < canvas.height:
        height, paper = canvas.randint(7, 22), canvas.colour()
        picture[top:top + height] = paper
        write(picture, canvas.text(15, 50), 3, top + 0.8 * height, 0.8 * height,
              BLACK if paper[0] > 125 else WHITE)
        top += height
    return picture


def overlay(canvas: Canvas, film: list[Picture], photo: Picture, inset: Shot) -> None:
    """Draws a banner, a panel, a frame, a caption or a small second picture on every frame."""
    width, height = canvas.size
    share, art = canvas.uniform(0.1, 0.45), graphic(canvas, photo)
    rows, columns = int(share * height), int(share * width)
    kind = canvas.choice(("banner", "banner", "banner", "panel", "frame", "caption", "inset"))
    parts = {
        "banner": [np.s_[-rows:, :], np.s_[:canvas.choice((0, 0, height // 9)), :]],
        "panel": [np.s_[:, :columns], np.s_[height - canvas.choice((0, height // 5)):, :]],
        "frame": [np.s_[:rows // 3, :], np.s_[-rows * 2 // 3:, :], np.s_[:, :columns // 2],
                  np.s_[:, -columns // 2:]],
        "caption": [np.s_[height * 9 // 10 - rows // 2:height * 9 // 10, width // 12:-columns]],
        "inset": [canvas.rectangle(0.15, 0.38)],
    }[kind]
    opacity = np.full(FRAMES, canvas.choice((1, 1, canvas.uniform(0.6, 1))))
    if kind in ("caption", "inset") and canvas.chance(0.7):
        opacity = opacity * np.clip(canvas.wander(30) * canvas.choice((3, 10, 1000)), 0, 1)
    ticker = canvas.choice((0, 0, canvas.uniform(0.5, 3))) if kind == "banner" else 0
    art, headline, line, reach, pace = art.copy(), art, np.s_[:], width, 0
    for frame, picture in enumerate(film):
        if kind == "inset":
            rows, columns = picture[parts[0]].shape[:2]
            art[parts[0]] = scaled(inset(frame), (columns, rows))
        elif canvas.chance(0.012):  # Another headline, at once or from the left.
            headline, reach, pace = graphic(canvas, photo), 0, canvas.choice((width, 4, 10, 20))
            line = canvas.choice((np.s_[-height // 4:-height // 8], np.s_[-height // 10:]))
        if reach < width:
            reach += pace
            art[line, :reach] = headline[line, :reach]
        for part in parts:
            if picture[part].size:
                picture[part] = mix(picture[part], art[part], float(opacity[frame]))
        if ticker:
            picture[-height // 12:] = np.roll(art[-height // 12:], -int(ticker * frame), axis=1)


def subtitle(canvas: Canvas, film: list[Picture]) -> None:
    height, place = canvas.height * canvas.uniform(0.05, 0.12), canvas.choice((0.9, 0.9, 0.55))
    text = canvas.text(10, 30)
    for picture in film:
        if canvas.chance(0.03):
            text = canvas.choice(("", canvas.text(10, 30), canvas.text(10, 30)))
        write(picture, text, canvas.width / 2 - len(text) * height / 4, place * canvas.height,
              height,
              WHITE)


def letterbox(canvas: Canvas, film: list[Picture]) -> None:
    rows, columns = (int(side * canvas.uniform(0.06, most))
                     for side, most in ((canvas.height, 0.24), (canvas.width, 0.34)))
    parts = canvas.choice(([np.s_[:rows, :], np.s_[-rows:, :]], [np.s_[:rows, :], np.s_[-rows:, :]],
                           [np.s_[:, :columns], np.s_[:, -columns:]]))
    black = canvas.flat(BLACK)
    for picture in film:
        for part in parts:
            picture[part] = black[part]


def softened(canvas: Canvas, film: list[Picture]) -> list[Picture]:
    radius = canvas.choice((3, 3, 5))
    return [blurred(picture, radius, radius) for picture in film]


def coded(canvas: Canvas, planes: Picture) -> Picture:
    """Planar frames after a poor encode, whose keyframes make the picture jump."""
    with tempfile.TemporaryDirectory() as scratch:
        decoded = Path(scratch) / "decoded"
        subprocess.run(
            ["x264", "--quiet", "--no-progress", "--threads", "1", "--preset", "superfast",
             "--demuxer", "raw", "--input-csp", "i444", "--output-csp", "i444", "--input-res",
             f"{planes.shape[3]}x{planes.shape[2]}", "--crf", str(canvas.randint(18, 34)),
             "--keyint", str(canvas.randint(12, 90)), "--dump-yuv", decoded, "-o", f"{decoded}.264",
             "-"],
            input=planes.tobytes(), check=True, stderr=subprocess.DEVNULL)
        return np.fromfile(decoded, np.uint8).reshape(planes.shape)
