"""Generated shots: real footage under a moving camera, test patterns, titles and screens."""

import math

import cv2
import numpy as np

from tools.fit.scene_canvas import (BLACK, FRAMES, WHITE, Canvas, Field, Shot, blurred, masked, mix,
                                    scaled, warped, write)
from tools.fit.scene_footage import Footage, Picture


def camera_path(canvas: Canvas, length: int, action: bool) -> Field:
    """For each frame: the shift right and down in picture widths, the log of zoom, the roll."""
    speeds = np.zeros((4, FRAMES), np.float32)
    if canvas.chance(0.6):
        pace = canvas.choice((canvas.spread(0.0005, 0.02), canvas.spread(0.005, 0.06)))
        speeds[0] += pace * (canvas.sign() + 1.5 * canvas.random() * canvas.wander(20))
        speeds[1] += pace * canvas.spread(0.05, 1) * canvas.wander(30)
    if canvas.chance(0.7 if action else 0.35):
        shake, period = canvas.spread(0.005 if action else 0.001, 0.04), canvas.spread(1, 8)
        for axis, reach in ((0, 1), (1, 0.7), (3, 30)):
            speeds[axis] += shake * reach * canvas.wander(period)
    if canvas.chance(0.35):
        speeds[2] += canvas.spread(0.001, 0.03) * (canvas.sign() + canvas.wander(20))
    if canvas.chance(0.2):  # A whip pan, a jolt or a crash zoom.
        start, frames = canvas.randrange(length), int(canvas.spread(1, 16))
        burst = speeds[canvas.choice((0, 0, 1, 2)), start:start + frames]
        burst += canvas.sign() * canvas.spread(0.03, 0.18) * np.hanning(frames + 2)[1:][:len(burst)]
    path = np.cumsum(speeds, axis=1)
    path[2] = np.clip(path[2] - path[2, :length].min(), 0, 1)
    return np.asarray(path.T)


def filmed(canvas: Canvas, footage: Footage, length: int, zoom: float, plain: bool,
           action: bool = False) -> Shot:
    """A view of real footage. Unless `plain`, it may have its own speed and camera."""
    frames, height, width = footage.shape[:3]
    speed = 1 if plain else canvas.choice((0, 1, 1, 1, 1, 1, 1, 1, 2, 2, 3, 5))
    if action:
        speed = canvas.choice((1, 2, 2, 3, 3, 4, 6))
    start = canvas.randint(0, max(frames - length * speed, 0))
    cover = max(canvas.width / width, canvas.height / height) * zoom
    part_width, part_height = int(canvas.width / cover), int(canvas.height / cover)
    left, top = canvas.randint(0, width - part_width), canvas.randint(0, height - part_height)
    path = camera_path(canvas, length, action) if not plain and canvas.chance(0.5) else None
    shutter = canvas.choice((0, 0.5, 0.5, 1)) * canvas.width

    def shot(frame: int) -> Picture:
        # It plays backward from its end, and forward again from its start.
        source = footage[frames - 1 - abs((start + frame * speed) % (2 * frames - 2) - frames + 1)]
        if path is None:
            return scaled(source[top:top + part_height, left:left + part_width], canvas.size)
        right, down, closer, roll = map(float, path[frame])
        x = (left + part_width * (0.5 + right) + width / 2) % (2 * width) - width / 2
        y = (top + part_height / 2 + part_width * down + height / 2) % (2 * height) - height / 2
        picture = warped(source, canvas.size, (x, y), cover * math.exp(closer), roll)
        smear = shutter * np.abs(path[frame, :2] - path[max(frame - 1, 0), :2])
        return blurred(picture, *smear) if smear.max() >= 2 else picture
    return shot


def crossed(canvas: Canvas, shot: Shot, length: int, thing: Picture) -> Shot:
    """Something passes close to the lens."""
    middle, frames = canvas.randrange(length), canvas.spread(2, 40) * canvas.sign()
    thing = blurred(mix(thing, canvas.flat(BLACK), canvas.random()), canvas.uniform(1, 15), 3)
    y, wide, tall = canvas.uniform(-0.5, 1), canvas.uniform(0.2, 0.8), canvas.uniform(0.5, 2)
    outline = ((canvas.y - y) / tall) ** 2 + 0.6 * canvas.clouds(30) - 0.3

    def with_thing(frame: int) -> Picture:
        x = (frame - middle) / frames
        if abs(x) > 1.2 + wide:
            return shot(frame)
        shares = np.clip(5 * (1 - ((canvas.x - x) / wide) ** 2 - outline), 0, 1)
        return masked(shot(frame), np.roll(thing, int(x * canvas.width / 2), axis=1), shares)
    return with_thing


def layered(canvas: Canvas, shot: Shot, thing: Picture) -> Shot:
    """Figures, branches or a net in front move at their own pace, and the view may leave them."""
    size = (3 * canvas.width, canvas.height)
    if canvas.chance(0.3):
        mesh = canvas.randint(4, 24)
        columns, rows = np.meshgrid(np.arange(size[0]), np.arange(size[1]))
        threads = (columns % mesh < 1 + mesh // 8) | (rows % mesh < 1)
        shape = cv2.blur(threads.astype(np.float32), (3, 1))
        thing = canvas.flat(canvas.colour())
    else:
        tall = cv2.resize(canvas.clouds(canvas.spread(6, 70), (size[0], size[1] // 2)), size)
        shape = np.clip(canvas.spread(4, 30) * (tall - canvas.uniform(0.5, 0.8)), 0, 1)
    if canvas.chance(0.5):
        shape[:, :canvas.width] = 0
    front = np.tile(thing, (1, 3, 1))
    speeds = canvas.spread(0.5, 14) * (canvas.sign() + canvas.wander(20))
    places = canvas.randrange(size[0]) + np.cumsum(speeds).astype(int)
    front, shape = np.hstack((front, front)), np.hstack((shape, shape))

    def with_layer(frame: int) -> Picture:
        part = np.s_[:, places[frame] % size[0]:places[frame] % size[0] + canvas.width]
        return masked(shot(frame), front[part], shape[part])
    return with_layer


def on_ground(canvas: Canvas, shot: Shot) -> Shot:
    """All but its brightest parts become nearly even, as a pitch or the sky is."""
    level = np.percentile(shot(0)[..., 0], canvas.uniform(60, 92))
    above = (np.arange(256) - level) / 20
    shares = np.clip(above, canvas.uniform(0.05, 0.25), 1).astype(np.float32)
    ground = canvas.flat(canvas.colour())
    return lambda frame: masked(ground, picture := shot(frame), shares[picture[..., 0]])


def refocused(canvas: Canvas, shot: Shot) -> Shot:
    shares = np.clip(0.4 + canvas.wander(canvas.spread(6, 40)), 0, 1)
    radius = canvas.uniform(3, 11)
    return lambda frame: mix(sharp := shot(frame), blurred(sharp, radius, radius),
                             float(shares[frame]))


def texture(canvas: Canvas, grey: bool, level: bool = False) -> Shot:
    """Clouds of every scale in a pan. If `level`, they differ only in colour."""
    size = (1024, canvas.height)
    periods = (canvas.uniform(2, 5), canvas.uniform(7, 16), canvas.uniform(25, 70))
    strip = np.full((size[1], size[0], 3), 128, np.uint8)
    if not level:
        strip[..., 0] = 8 + 80 * sum(canvas.clouds(period, size) for period in periods)
    for plane in () if grey else (1, 2):
        strip[..., plane] = 48 + 160 * canvas.clouds(canvas.spread(30, 400), size)
    speeds = np.full(FRAMES, canvas.sign() * canvas.choice(
        (0, 1, canvas.spread(0.1, 4), canvas.spread(1, 20), canvas.spread(4, 70))), float)
    if canvas.chance(0.2):
        start = canvas.randrange(20)
        speeds[start:start + canvas.choice((1, 10))] += canvas.uniform(20, 65)
    places = np.cumsum(speeds)
    if canvas.chance(0.05):
        places = canvas.arrays.uniform(0, 50, FRAMES)
    elif canvas.chance(0.02):
        places = 300.0 * np.arange(FRAMES)
    strip = np.hstack((strip, strip[:, :canvas.width + 1]))

    def shot(frame: int) -> Picture:
        left, share = divmod(float(places[frame]) % size[0], 1)
        part = strip[:, int(left):int(left) + canvas.width + 1]
        return mix(part[:, :-1], part[:, 1:], share)
    return shot


def snowing(canvas: Canvas, background: Picture, part: tuple[slice, slice]) -> Shot:
    def shot(_: int) -> Picture:
        picture = background.copy()
        picture[part] = 128
        picture[part][..., 0] = canvas.arrays.integers(0, 256, picture[part].shape[:2], np.uint8)
        return picture
    return shot


def bars(canvas: Canvas, grey: bool) -> Shot:
    colours = [(235 - 30 * bar, *(BLACK if grey else canvas.colour())[1:]) for bar in range(7)]
    row = np.array(colours).astype(np.uint8)[np.arange(canvas.width) * 7 // canvas.width]
    return snowing(canvas, np.tile(row, (canvas.height, 1, 1)), canvas.rectangle(0, 0.3))


def ball(canvas: Canvas) -> Shot:
    background = canvas.flat(BLACK if canvas.chance(0.7) else canvas.colour())
    radius, pace = canvas.randint(6, 26), canvas.spread(0.01, 0.4)
    phase, other_pace = canvas.uniform(0, 7), pace * canvas.uniform(0.5, 1.5)

    def shot(frame: int) -> Picture:
        x = canvas.width * (0.5 + 0.37 * math.sin(phase + pace * frame))
        y = canvas.height * (0.5 + 0.3 * math.sin(2 * phase + other_pace * frame))
        return np.asarray(cv2.circle(background.copy(), (int(16 * x), int(16 * y)), 16 * radius,
                                     WHITE, -1, cv2.LINE_AA, 4))
    return shot


def still(picture: Picture) -> Shot:
    return lambda _: picture


def title(canvas: Canvas) -> Shot:
    """A few words on a blank ground, which may grow or roll."""
    card = canvas.flat(BLACK if canvas.chance(0.8) else canvas.colour(canvas.uniform(16, 90)))
    height, lines = canvas.height * canvas.spread(0.05, 0.2), canvas.randint(1, 3)
    ink = canvas.colour(canvas.uniform(130, 235))
    for line in range(lines):
        text = canvas.text(5, 16).upper()
        write(card, text, canvas.width / 2 - len(text) * height / 3,
              canvas.height / 2 + (line + 1 - lines / 2) * 1.3 * height, height, ink, 2)
    growth = canvas.choice((0, 0, canvas.spread(0.0005, 0.01)))
    roll = canvas.choice((0, 0, 0, 0, canvas.spread(0.3, 2)))
    return lambda frame: card if growth == roll == 0 else warped(
        card, canvas.size, (canvas.width / 2, canvas.height / 2 + roll * frame), 1 + growth * frame,
        border=cv2.BORDER_WRAP)


class Slides:
    """Slides or pages on one template. They are drawn at twice the size, for smooth letters."""

    def __init__(self, canvas: Canvas, photos: list[Picture]) -> None:
        self.canvas, self.photos = canvas, photos
        self.width, self.height = 2 * canvas.width, 2 * canvas.height
        dark = canvas.chance(0.3)
        paper = canvas.colour(min(canvas.uniform(*((16, 80) if dark else (190, 280))), 235))
        self.ink = canvas.colour(canvas.uniform(*((160, 235) if dark else (16, 90))))
        ground = mix(canvas.flat(paper), photos[0],
                     canvas.choice((0, 0, 0, canvas.uniform(0, 0.4))))
        self.template = scaled(ground, (self.width, self.height))
        for top, rows in ((0, 0.04), (0.19, 0.01), (0.92, 0.08)):
            if canvas.chance(0.5):
                self.template[int(top * self.height):int((top + rows) * self.height)] = (
                    canvas.colour())
        self.letter = self.height * canvas.spread(0.025, 0.075)
        self.pitch = self.letter * canvas.uniform(1.3, 2.3)
        self.left, self.font = self.width * canvas.uniform(0.04, 0.2), canvas.choice((0, 2, 3))
        self.columns = int((self.width - self.left) / self.letter * canvas.uniform(0.9, 1.7)) + 2
        self.heading = canvas.text(8, 24)

    def shrunk(self, page: Picture) -> Picture:
        return np.asarray(cv2.resize(page, self.canvas.size, interpolation=cv2.INTER_AREA))

    def write_line(self, page: Picture, line: int, text: str) -> None:
        write(page, text, self.left, 0.3 * self.height + line * self.pitch, self.letter, self.ink,
              self.font)

    def slide(self) -> Shot:
        """Its last lines may be typed, or come one by one."""
        canvas = self.canvas
        page = self.template.copy()
        if canvas.chance(0.8):
            self.heading = canvas.text(8, 24)
        write(page, self.heading, self.left, 0.15 * self.height, 1.5 * self.letter, self.ink)
        room = max(int(0.6 * self.height / self.pitch), 3)
        lines = [canvas.text(self.columns // 2, self.columns)
                 for _ in range(canvas.randint(max(room // 3, 2), room))]
        shown = len(lines) if canvas.chance(0.6) else canvas.randint(len(lines) // 2, len(lines))
        for line in range(shown):
            self.write_line(page, line, lines[line])
        if canvas.chance(0.2):
            part = page[self.height // 3:self.height * 5 // 6, self.width * 3 // 5:-10]
            part[:] = scaled(canvas.choice(self.photos), (part.shape[1], part.shape[0]))
        typed, pace = canvas.chance(0.5), canvas.spread(0.2, 3)
        pages: dict[int, Picture] = {}

        def shot(frame: int) -> Picture:
            letters = min(int(pace * frame), (len(lines) - shown) * self.columns)
            letters -= 0 if typed else letters % self.columns
            if letters not in pages:
                picture = page.copy()
                for line, text in enumerate(lines[shown:]):
                    self.write_line(picture, shown + line,
                                    text[:max(letters - line * self.columns, 0)])
                pages[letters] = self.shrunk(picture)
            return pages[letters]
        return shot

    def scrolling(self) -> Shot:
        canvas = self.canvas
        page = np.tile(self.template[self.height // 2], (3 * self.height, 1, 1))
        for line in range(int(-0.3 * self.height / self.pitch),
                          int(2.7 * self.height / self.pitch)):
            self.write_line(page, line, canvas.text(0, self.columns))
        for _ in range(canvas.randint(0, 3)):
            top = canvas.randrange(len(page) - canvas.height)
            page[top:top + canvas.height, 20:20 + canvas.width] = canvas.choice(self.photos)
        steps = canvas.spread(1, 0.15 * self.height) * (canvas.wander(canvas.spread(5, 60)) > -0.2)
        if canvas.chance(0.5):  # By notches of a wheel.
            steps = canvas.uniform(0.03, 0.25) * self.height * (
                canvas.arrays.random(FRAMES) < canvas.spread(0.03, 0.5))
        places, bar = canvas.sign() * np.cumsum(steps), int(canvas.uniform(0, 0.2) * self.height)

        def shot(frame: int) -> Picture:
            rows = int(places[frame]) + np.arange(self.height)
            picture = page.take(rows, axis=0, mode="wrap")
            picture[:bar] = self.template[:bar]
            return self.shrunk(picture)
        return shot

    def shot(self) -> Shot:
        canvas = self.canvas
        page = self.scrolling() if canvas.chance(0.25) else self.slide()
        if canvas.chance(0.5):
            return page
        x, y = canvas.wander(12), canvas.wander(12)
        arrow = np.array([(0, 0), (0, 6), (4, 4)]) * canvas.uniform(0.6, 1.6)
        menu, opened = canvas.rectangle(0.1, 0.3), canvas.wander(15) > canvas.uniform(0.3, 2)

        def with_pointer(frame: int) -> Picture:
            picture = page(frame).copy()
            if opened[frame]:
                picture[menu] = self.photos[-1][menu]
            tip = ((1 + x[frame]) * canvas.width / 2, (1 + y[frame]) * canvas.height / 2)
            cv2.fillConvexPoly(picture, (arrow + tip).astype(np.int32), self.ink)
            return picture
        return with_pointer
