"""The network of engine/lookahead/scenes/classifier.cpp in floating point, and its training."""

import textwrap

import numpy as np
from numpy.typing import NDArray

from tools.fit.scene_films import CUT, ECHO, EITHER, FLASH, GRADUAL, KIND, Labels

Values = NDArray[np.float32]  # By film, frame and unit.
Features = NDArray[np.int16]
# Fills the first feature where a film has no more pictures.
ABSENT = -1

# As in classifier.cpp.
FEATURES = 208
WIDTH = 64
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
PEAK_LEARNING_RATE = 4e-3
WEIGHT_DECAY = 0.1
# In standard deviations. It keeps the fit from relying on exact values of generated films.
FEATURE_NOISE = 0.25


def taps(values: Values, offsets: tuple[int, ...]) -> Values:
    """For each frame, the values so many frames later, side by side. Absent frames have zeros."""
    films, frames, width = values.shape
    joined = np.zeros((films, frames, len(offsets), width), np.float32)
    for tap, offset in enumerate(offsets):
        early, late = max(-offset, 0), max(offset, 0)
        joined[:, early:frames - late, tap] = values[:, late:frames - early]
    return joined.reshape(films, frames, -1)


def taps_gradient(gradient: Values, offsets: tuple[int, ...]) -> Values:
    """The gradient of `taps`."""
    films, frames = gradient.shape[:2]
    parts = gradient.reshape(films, frames, len(offsets), WIDTH)
    total = np.zeros((films, frames, WIDTH), np.float32)
    for tap, offset in enumerate(offsets):
        early, late = max(-offset, 0), max(offset, 0)
        total[:, late:frames - early] += parts[:, early:frames - late, tap]
    return total


class Layer:
    def __init__(self, rng: np.random.Generator, inputs: int, units: int, gain: float) -> None:
        # The last row is the biases.
        self.weights = rng.normal(0, gain / inputs ** 0.5, (inputs + 1, units)).astype(np.float32)
        self.gradient = np.zeros_like(self.weights)
        self.momentum = np.zeros_like(self.weights)
        self.variance = np.zeros_like(self.weights)

    def sums(self, inputs: Values) -> Values:
        self.inputs = inputs.reshape(-1, inputs.shape[-1])
        sums: Values = self.inputs @ self.weights[:-1] + self.weights[-1]
        return sums.reshape(*inputs.shape[:2], -1)

    def apply(self, inputs: Values, base: Values | float = 0) -> Values:
        sums = self.sums(inputs)
        self.active = sums > 0
        return np.asarray(np.minimum(base + sums * self.active, LARGEST_VALUE))

    def learn(self, gradient: Values) -> None:
        """Takes the loss's gradient at the last sums."""
        flat = gradient.reshape(len(self.inputs), -1)
        self.gradient[:-1], self.gradient[-1] = self.inputs.T @ flat, flat.sum(axis=0)

    def back(self, gradient: Values) -> Values:
        """The same, and returns the gradient at the inputs."""
        self.learn(gradient)
        flat = gradient.reshape(len(self.inputs), -1)
        return (flat @ self.weights[:-1].T).reshape(*gradient.shape[:2], -1)

    def adam_step(self, step: int, rate: float) -> None:
        """Adam, with decoupled weight decay."""
        self.momentum += 0.1 * (self.gradient - self.momentum)
        self.variance += 0.01 * (self.gradient ** 2 - self.variance)
        self.weights[:-1] *= 1 - rate * WEIGHT_DECAY
        self.weights -= rate * self.momentum / (1 - 0.9 ** step) / (
            np.sqrt(self.variance / (1 - 0.99 ** step)) + 1e-8)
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


def loss_gradient(logits: Values, labels: Labels) -> Values:
    """The gradient of the cross entropy."""
    gradient = np.zeros_like(logits)
    for column, importance in IMPORTANCE.items():
        chance = 0.5 + 0.5 * np.tanh(logits[..., column] / 2)
        counts = labels[..., CUT] != 0 if column == ECHO else labels[..., column] != EITHER
        if column == FLASH:  # A lamp may look like a flash, but more often it stays on.
            counts = np.maximum(counts, LAMP_IMPORTANCE)
        gradient[..., column] = importance * counts * (chance - (labels[..., column] == 1))
    kinds = np.exp(logits[..., KIND:] - logits[..., KIND:].max(axis=-1, keepdims=True))
    errors = kinds / kinds.sum(axis=-1, keepdims=True) - (labels[..., KIND, None] == np.arange(4))
    gradient[..., KIND:] = KIND_IMPORTANCE * errors * (labels[..., GRADUAL, None] == 1)
    gradient[:, 0] = 0
    return gradient


class Network:
    def __init__(self, features: Features, seed: int) -> None:
        self.rng = np.random.default_rng(seed)
        sample = features[::10][features[::10, :, 0] != ABSENT]
        self.means = sample.mean(axis=0).round().astype(np.float32)
        self.scales = (ONE * ONE / np.maximum(sample.std(axis=0), 16)).round().astype(np.float32)
        self.entry = Layer(self.rng, features.shape[-1], WIDTH, 0.7)
        self.stages = [Layer(self.rng, 3 * WIDTH, WIDTH, 0.5) for _ in STRIDES]
        self.gather = Layer(self.rng, len(AHEAD) * WIDTH, WIDTH, 0.7)
        self.weigh = Layer(self.rng, WIDTH, WIDTH, 0.5)
        self.decide = Layer(self.rng, WIDTH, OUTPUTS, 0.2)
        self.decide.weights[-1, :KIND] = -2
        self.layers = [self.entry, *self.stages, self.gather, self.weigh, self.decide]

    def logits(self, features: Features, tap_mask: Values | float = 1,
               noise: Values | float = 0) -> Values:
        """`tap_mask` is 0 for the taps that look at frames yet to come."""
        scaled = (features - self.means) * (self.scales / ONE / ONE) + noise
        state = self.entry.apply(scaled.clip(-LARGEST_VALUE, LARGEST_VALUE))
        for stage, stride in zip(self.stages, STRIDES):
            state = stage.apply(taps(state, (0, -stride, -2 * stride)), state)
        gathered = self.gather.apply(taps(state * (features[..., :1] != ABSENT), AHEAD) * tap_mask)
        return self.decide.sums(self.weigh.apply(gathered, gathered))

    def learn(self, features: Features, labels: Labels, noise: Values) -> None:
        # One network serves every depth, so some frames are judged with few after them, or none.
        frames_seen = self.rng.choice((0, *AHEAD, *[AHEAD[-1]] * 10), (*labels.shape[:2], 1))
        tap_mask = np.repeat((frames_seen >= AHEAD).astype(np.float32), WIDTH, axis=-1)
        labels = as_far_as_seen(labels, frames_seen[..., 0])
        present = features[..., :1] != ABSENT
        logits = self.logits(features, tap_mask, noise)
        gradient = self.decide.back(loss_gradient(logits, labels) * present)
        gradient += self.weigh.back(gradient * self.weigh.active)
        gradient = taps_gradient(self.gather.back(gradient * self.gather.active) * tap_mask, AHEAD)
        gradient *= present
        for stage, stride in zip(self.stages[::-1], STRIDES[::-1]):
            gradient += taps_gradient(stage.back(gradient * stage.active),
                                      (0, -stride, -2 * stride))
        self.entry.learn(gradient * self.entry.active)

    def fit(self, features: Features, labels: Labels, epochs: int) -> None:
        noise = self.rng.normal(0, FEATURE_NOISE, (20 * BATCH, *features.shape[1:]))
        noises = noise.astype(np.float32)
        order = np.concatenate([self.rng.permutation(len(features)) for _ in range(epochs)])
        steps = len(order) // BATCH
        for step in range(steps):
            films, first = order[step * BATCH:][:BATCH], self.rng.integers(len(noises) - BATCH)
            self.learn(features[films], labels[films], noises[first:first + BATCH])
            rate = PEAK_LEARNING_RATE * min((step + 1) / 200, 1 - step / steps)
            for layer in self.layers:
                layer.adam_step(step + 1, rate)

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
