"""Generated dissolves and wipes."""

import math
from collections.abc import Callable

import cv2
import numpy as np

from tools.fit.scene_canvas import Canvas, Field, blurred, masked, mix, scaled, warped
from tools.fit.scene_effects import graded
from tools.fit.scene_footage import Picture

# Takes the old picture, the new one, and how far it has come, from 0 to 1.
Blend = Callable[[Picture, Picture, float], Picture]


def eased(canvas: Canvas, blend: Blend) -> Blend:
    ease = canvas.choice((0, 0, canvas.random()))
    power = canvas.choice((1, 1, canvas.spread(0.6, 1.7)))
    return lambda old, new, progress: blend(
        old, new,
        (progress + ease * (progress * progress * (3 - 2 * progress) - progress)) ** power)


def dissolve(canvas: Canvas) -> Blend:
    def through_blur(old: Picture, new: Picture, progress: float) -> Picture:
        radius = 14 * math.sin(math.pi * progress)
        return blurred(mix(old, new, progress), radius, radius)

    def with_zoom(old: Picture, new: Picture, progress: float) -> Picture:
        centre = (canvas.width / 2, canvas.height / 2)
        return mix(warped(old, canvas.size, centre, 1 + progress * progress), new, progress)

    def in_light(old: Picture, new: Picture, progress: float) -> Picture:
        one, other = (np.square(picture, dtype=np.float32) for picture in (old, new))
        return np.asarray(cv2.convertScaleAbs(np.sqrt((1 - progress) * one + progress * other)))

    def additive(old: Picture, new: Picture, progress: float) -> Picture:
        return graded(mix(old, new, progress), 1 + math.sin(math.pi * progress), 0, 1)

    blends: list[Blend] = [mix, through_blur, with_zoom, in_light, additive]
    return canvas.choices(blends, (20, 1, 1, 2, 1))[0]


def fade(canvas: Canvas, outward: bool) -> Blend:
    """Between a picture and a blank one. Its lightest or darkest parts may get there first."""
    lead = canvas.choice((0, 0, canvas.uniform(0.3, 1)))
    zoom = canvas.choice((0, 0, 0, 0, 0, canvas.uniform(0.2, 2)))

    def blend(old: Picture, new: Picture, progress: float) -> Picture:
        picture, blank, gone = (old, new, progress) if outward else (new, old, 1 - progress)
        if zoom:
            picture = warped(picture, canvas.size, (canvas.width / 2, canvas.height / 2),
                             1 + zoom * gone * gone)
        shift = lead * gone * (150 if blank[0, 0, 0] > 128 else -60)
        if shift:
            picture = cv2.LUT(picture, np.stack(
                [np.clip(np.arange(256) + shift, 16, 235), np.arange(256), np.arange(256)],
                axis=-1).astype(np.uint8)[None])
        return mix(picture, blank, gone)
    return blend


def wipe_order(canvas: Canvas) -> Field:
    """When each pixel changes, from 0 to 1."""
    x, y = canvas.x - canvas.choice((0, canvas.uniform(-0.5, 0.5))), canvas.y
    angle = canvas.choice((0, 0, 0, math.pi / 2, canvas.uniform(0, math.pi)))
    along = x * math.cos(angle) + y * math.sin(angle)
    blocks = canvas.arrays.random((canvas.randint(2, 9), canvas.randint(3, 14)), np.float32)
    order = canvas.sign() * canvas.choice((
        along, along, along, along, along, np.abs(along),
        np.hypot(x * canvas.width / canvas.height, y),
        np.maximum(np.abs(x), np.abs(y)), np.maximum(np.abs(x), np.abs(y)), np.arctan2(x, y),
        along * canvas.randint(2, 5) % 1, canvas.clouds(canvas.spread(3, 60)),
        cv2.resize(blocks, canvas.size, interpolation=cv2.INTER_NEAREST),
        np.hypot(x, y) + cv2.resize(blocks, canvas.size, interpolation=cv2.INTER_NEAREST)))
    return np.asarray((order - order.min()) / np.ptp(order), np.float32)


def wipe(canvas: Canvas, art: Picture, sideways_only: bool) -> Blend:
    """Along an edge, which may be soft or carry a band of `art`, or by moving whole pictures."""
    order, softness = wipe_order(canvas), canvas.choice((0.005, 0.005, canvas.spread(0.02, 0.6)))
    band = canvas.choice((0, 0, 0, 0, canvas.spread(0.02, 0.5)))

    def along_edge(old: Picture, new: Picture, progress: float) -> Picture:
        passed = (progress * (1 + softness + band) - order) / softness
        if band:
            old = masked(old, art, np.clip(passed, 0, 1))
        return masked(old, new, np.clip(passed - band / softness, 0, 1))

    axis = 1 if sideways_only or canvas.chance(0.7) else 0
    step = canvas.sign()
    old_moves, new_moves = canvas.choice(((1, 1), (1, 1), (0, 1), (1, 0)))

    def sliding(old: Picture, new: Picture, progress: float) -> Picture:
        old, new = (np.moveaxis(picture, axis, 0)[::step] for picture in (old, new))
        gone = round(progress * len(old))
        left = len(old) - gone
        joined = np.concatenate((old[gone * old_moves:][:left],
                                 new[left * (1 - new_moves):][:gone]))
        return np.ascontiguousarray(np.moveaxis(joined[::step], 0, axis))

    corner, shrinks = (canvas.random(), canvas.random()), canvas.chance(0.4)

    def growing(old: Picture, new: Picture, progress: float) -> Picture:
        if shrinks:
            old, new, progress = new, old, 1 - progress
        width, height = (max(int(side * progress), 1) for side in canvas.size)
        left = int(corner[0] * (canvas.width - width))
        top = int(corner[1] * (canvas.height - height))
        picture = old.copy()
        picture[top:top + height, left:left + width] = scaled(new, (width, height))
        return picture

    blends: list[Blend] = [along_edge, sliding, growing]
    return canvas.choices(blends, (13, 6, 1))[0]
