"""Random numbers, colours and patterns for the generated films."""

import math
import random
from collections.abc import Callable

import cv2
import numpy as np
from numpy.typing import NDArray

from tools.fit.scene_footage import Picture

Field = NDArray[np.float32]
Colour = tuple[float, float, float]
# Gives the picture at a frame from 0. A picture may be shared, so it is copied to be drawn on.
Shot = Callable[[int], Picture]

FRAMES = 160
BLACK: Colour = (16, 128, 128)
WHITE: Colour = (235, 128, 128)
LETTERS = "eeeettaaooiinnsshhrrddllcumwfgypbvk       "


def mix(one: Picture, other: Picture, share: float) -> Picture:
    return np.asarray(cv2.addWeighted(one, 1 - share, other, share, 0))


def masked(one: Picture, other: Picture, shares: Field) -> Picture:
    return np.asarray(cv2.blendLinear(one, other, 1 - shares, shares))


def scaled(picture: Picture, size: tuple[int, int]) -> Picture:
    return np.asarray(cv2.resize(picture, size, interpolation=cv2.INTER_LINEAR))


def blurred(picture: Picture, width: float, height: float) -> Picture:
    return np.asarray(cv2.blur(picture, (int(width) | 1, int(height) | 1)))


def warped(picture: Picture, size: tuple[int, int], centre: tuple[float, float], zoom: float,
           angle: float = 0, border: int = cv2.BORDER_REFLECT) -> Picture:
    """A view of `size` around `centre`, with each pixel `zoom` times as large."""
    matrix = cv2.getRotationMatrix2D(centre, angle, zoom)
    matrix[:, 2] += np.array(size) / 2 - centre
    return np.asarray(cv2.warpAffine(picture, matrix, size, borderMode=border))


def write(picture: Picture, text: str, x: float, y: float, height: float, colour: Colour,
          font: int = 0) -> None:
    cv2.putText(picture, text, (int(x), int(y)), font, height / 28, colour,
                max(1, round(height / 12)), cv2.LINE_AA)


def difference(one: Picture, other: Picture) -> float:
    return float(cv2.norm(one, other, cv2.NORM_L1)) / one[..., 0].size


class Canvas(random.Random):
    """The random numbers and the picture size of one film."""

    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self.arrays = np.random.default_rng(seed)
        self.size = self.width, self.height = self.choice(
            [(192, 112), (192, 112), (160, 120), (176, 100), (176, 100), (208, 88), (176, 128),
             (96, 168), (240, 136), (320, 136), (320, 180)])
        # From -1 to 1.
        self.x, self.y = np.meshgrid(np.linspace(-1, 1, self.width, dtype=np.float32),
                                     np.linspace(-1, 1, self.height, dtype=np.float32))

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def spread(self, least: float, most: float) -> float:
        """Even on a logarithmic scale."""
        return math.exp(self.uniform(math.log(least), math.log(most)))

    def sign(self) -> int:
        return self.choice((-1, 1))

    def colour(self, luma: float | None = None) -> Colour:
        saturation = self.choice((0, 15, 40, 80))
        return (self.uniform(16, 235) if luma is None else luma,
                128 + self.uniform(-1, 1) * saturation, 128 + self.uniform(-1, 1) * saturation)

    def flat(self, colour: Colour) -> Picture:
        return scaled(np.array([[colour]]).round().astype(np.uint8), self.size)

    def text(self, least: int, most: int) -> str:
        return "".join(self.choices(LETTERS, k=self.randint(least, most))).capitalize()

    def wander(self, period: float) -> Field:
        """A value for each frame, from about -1 to 1, that takes `period` frames to change."""
        knots = self.arrays.uniform(-1, 1, (1, int(FRAMES / period) + 2)).astype(np.float32)
        return np.asarray(cv2.resize(knots, (FRAMES, 1), interpolation=cv2.INTER_CUBIC)[0])

    def clouds(self, period: float, size: tuple[int, int] | None = None) -> Field:
        """From 0 to 1."""
        width, height = size or self.size
        knots = self.arrays.random((int(height / period) + 2, int(width / period) + 2), np.float32)
        return np.asarray(cv2.resize(knots, (width, height)))

    def glow(self, x: float, y: float, radius: float) -> Field:
        return np.asarray(1 / (1 + ((self.x - x) ** 2 + (self.y - y) ** 2) / radius ** 2) ** 2)

    def rectangle(self, least: float, most: float) -> tuple[slice, slice]:
        """Its sides are such shares of the picture's."""
        def span(whole: int) -> slice:
            length = max(int(whole * self.uniform(least, most)), 2)
            start = self.randint(0, whole - length)
            return slice(start, start + length)
        return span(self.height), span(self.width)
