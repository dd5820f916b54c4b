"""The network of engine/lookahead/scenes/classifier.cpp in floating point, and its training."""

import textwrap

import numpy as np
from numpy.typing import NDArray

from tools.fit.scene_films import CUT, ECHO, EITHER, FLASH, GRADUAL, KIND, Labels

Values = NDArray[np.float32]  # By film, frame and unit.
Features = NDArray[np.int16]

# As in classifier.cpp.
WIDTH = 48
STRIDES = (1, 3, 9)
AHEAD = (0, 1, 2, 3, 5, 9, 16, 28)
OUTPUTS = 8
ONE = 256
LARGEST_VALUE = 16 - 1 / ONE
LARGEST_WEIGHT = 4 - 1 / ONE

# Cuts and flashes take few frames, and would otherwise count for little.
IMPORTANCE = {CUT: 5, ECHO: 1, FLASH: 2, GRADUAL: 1}
KIND_IMPORTANCE = 0.3
LAMP_IMPORTANCE = 0.1
BATCH = 16
PEAK_RATE = 4e-3
WEIGHT_DECAY = 0.1
# In deviations. It keeps verdicts from resting on what only generated films show exactly.
FEATURE_NOISE = 0.1


def taps(values: Values, offsets: tuple[int, ...]) -> Values:
    """For each frame, the values so many frames later, side by side. Absent frames have zeros."""
    films, frames, width = values.shape
    joined = np.zeros((films, frames, len(offsets), width), np.float32)
    for tap, offset in enumerate(offsets):
        early, late = max(-offset, 0), max(offset, 0)
        joined[:, early:frames - late, tap] = values[:, late:frames - early]
    return joined.reshape(films, frames, -1)


def untapped(slopes: Values, offsets: tuple[int, ...]) -> Values:
    """The gradient of `taps`."""
    films, frames = slopes.shape[:2]
    parts = slopes.reshape(films, frames, len(offsets), WIDTH)
    total = np.zeros((films, frames, WIDTH), np.float32)
    for tap, offset in enumerate(offsets):
        early, late = max(-offset, 0), max(offset, 0)
        total[:, late:frames - early] += parts[:, early:frames - late, tap]
    return total


class Layer:
    def __init__(self, dice: np.random.Generator, inputs: int, units: int, gain: float) -> None:
        # The last row is the biases.
        self.weights = dice.normal(0, gain / inputs ** 0.5, (inputs + 1, units)).astype(np.float32)
        self.slopes = np.zeros_like(self.weights)
        self.drift = np.zeros_like(self.weights)
        self.power = np.zeros_like(self.weights)

    def sums(self, inputs: Values) -> Values:
        self.inputs = inputs.reshape(-1, inputs.shape[-1])
        sums: Values = self.inputs @ self.weights[:-1] + self.weights[-1]
        return sums.reshape(*inputs.shape[:2], -1)

    def apply(self, inputs: Values, base: Values | float = 0) -> Values:
        sums = self.sums(inputs)
        self.active = sums > 0
        return np.asarray(np.minimum(base + sums * self.active, LARGEST_VALUE))

    def learn(self, slopes: Values) -> None:
        """Takes the loss's gradient at the last sums."""
        flat = slopes.reshape(len(self.inputs), -1)
        self.slopes[:-1], self.slopes[-1] = self.inputs.T @ flat, flat.sum(axis=0)

    def back(self, slopes: Values) -> Values:
        """The same, and returns the gradient at the inputs."""
        self.learn(slopes)
        flat = slopes.reshape(len(self.inputs), -1)
        return (flat @ self.weights[:-1].T).reshape(*slopes.shape[:2], -1)

    def descend(self, step: int, rate: float) -> None:
        """Adam, with decoupled weight decay."""
        self.drift += 0.1 * (self.slopes - self.drift)
        self.power += 0.01 * (self.slopes ** 2 - self.power)
        self.weights[:-1] *= 1 - rate * WEIGHT_DECAY
        self.weights -= rate * self.drift / (1 - 0.9 ** step) / (
            np.sqrt(self.power / (1 - 0.99 ** step)) + 1e-8)
        self.weights[:-1].clip(-LARGEST_WEIGHT, LARGEST_WEIGHT, out=self.weights[:-1])


def as_far_as_seen(labels: Labels, frames_seen: NDArray[np.int64]) -> Labels:
    """Until the old picture is seen to return, a flash is none, and may as well be a cut."""
    flash = labels[..., FLASH] == 1
    unfinished = flash & ~np.roll(flash, 1, axis=1) & (frames_seen < 3)
    for ahead in (1, 2):
        unfinished &= (frames_seen < ahead) | np.roll(flash, -ahead, axis=1)
    labels = labels.copy()
    labels[unfinished, CUT], labels[unfinished, FLASH] = EITHER, 0
    return labels


def loss_slopes(odds: Values, labels: Labels) -> Values:
    """Of the cross entropy."""
    slopes = np.zeros_like(odds)
    for column, importance in IMPORTANCE.items():
        chance = 0.5 + 0.5 * np.tanh(odds[..., column] / 2)
        counts = labels[..., CUT] != 0 if column == ECHO else labels[..., column] != EITHER
        if column == FLASH:  # A lamp may look like a flash, but more often it stays on.
            counts = np.maximum(counts, LAMP_IMPORTANCE)
        slopes[..., column] = importance * counts * (chance - (labels[..., column] == 1))
    kinds = np.exp(odds[..., KIND:] - odds[..., KIND:].max(axis=-1, keepdims=True))
    errors = kinds / kinds.sum(axis=-1, keepdims=True) - (labels[..., KIND, None] == np.arange(4))
    slopes[..., KIND:] = KIND_IMPORTANCE * errors * (labels[..., GRADUAL, None] == 1)
    slopes[:, 0] = 0
    return slopes


class Network:
    def __init__(self, features: Features) -> None:
        self.dice = np.random.default_rng(0)
        sample = features[::10].reshape(-1, features.shape[-1])
        self.means = sample.mean(axis=0).round().astype(np.float32)
        self.scales = (ONE * ONE / np.maximum(sample.std(axis=0), 16)).round().astype(np.float32)
        self.entry = Layer(self.dice, features.shape[-1], WIDTH, 0.7)
        self.stages = [Layer(self.dice, 3 * WIDTH, WIDTH, 0.5) for _ in STRIDES]
        self.gather = Layer(self.dice, len(AHEAD) * WIDTH, WIDTH, 0.7)
        self.weigh = Layer(self.dice, WIDTH, WIDTH, 0.5)
        self.decide = Layer(self.dice, WIDTH, OUTPUTS, 0.2)
        self.decide.weights[-1, :KIND] = -2
        self.layers = [self.entry, *self.stages, self.gather, self.weigh, self.decide]

    def odds(self, features: Features, sight: Values | float = 1,
             noise: Values | float = 0) -> Values:
        """`sight` is 0 for the taps that look at frames yet to come."""
        scaled = (features - self.means) * (self.scales / ONE / ONE) + noise
        state = self.entry.apply(scaled.clip(-LARGEST_VALUE, LARGEST_VALUE))
        for stage, stride in zip(self.stages, STRIDES):
            state = stage.apply(taps(state, (0, -stride, -2 * stride)), state)
        gathered = self.gather.apply(taps(state, AHEAD) * sight)
        return self.decide.sums(self.weigh.apply(gathered, gathered))

    def learn(self, features: Features, labels: Labels, noise: Values) -> None:
        # One network serves every depth, so some frames are judged with few after them, or none.
        frames_seen = self.dice.choice((0, *AHEAD, *[AHEAD[-1]] * 10), (*labels.shape[:2], 1))
        sight = np.repeat((frames_seen >= AHEAD).astype(np.float32), WIDTH, axis=-1)
        labels = as_far_as_seen(labels, frames_seen[..., 0])
        slopes = self.decide.back(loss_slopes(self.odds(features, sight, noise), labels))
        slopes += self.weigh.back(slopes * self.weigh.active)
        slopes = untapped(self.gather.back(slopes * self.gather.active) * sight, AHEAD)
        for stage, stride in zip(self.stages[::-1], STRIDES[::-1]):
            slopes += untapped(stage.back(slopes * stage.active), (0, -stride, -2 * stride))
        self.entry.learn(slopes * self.entry.active)

    def fit(self, features: Features, labels: Labels, epochs: int) -> None:
        noise = self.dice.normal(0, FEATURE_NOISE, (20 * BATCH, *features.shape[1:]))
        noises = noise.astype(np.float32)
        order = np.concatenate([self.dice.permutation(len(features)) for _ in range(epochs)])
        steps = len(order) // BATCH
        for step in range(steps):
            films, first = order[step * BATCH:][:BATCH], self.dice.integers(len(noises) - BATCH)
            self.learn(features[films], labels[films], noises[first:first + BATCH])
            for layer in self.layers:
                layer.descend(step + 1, PEAK_RATE * min((step + 1) / 200, 1 - step / steps))

    def source(self) -> str:
        """The initializer of `Network` in classifier.cpp."""
        def listed(values: Values) -> str:
            numbers = " ".join(f"{round(float(value))}," for value in values.flat)
            lines = textwrap.fill(numbers, 130, break_on_hyphens=False).replace(" ", "")
            return f"{{\n{lines}\n}}"

        def layer_source(layer: Layer) -> str:
            return f"{{{listed(ONE * layer.weights[:-1].T)}, {listed(ONE * layer.weights[-1])}}}"

        parts = [listed(self.means), listed(self.scales), layer_source(self.entry),
                 "{{" + ", ".join(map(layer_source, self.stages)) + "}}",
                 *map(layer_source, (self.gather, self.weigh, self.decide))]
        header = "// Written by tools/fit/scene_fit.py.\n// clang-format off\n"
        return header + ",\n".join(parts) + "\n"
