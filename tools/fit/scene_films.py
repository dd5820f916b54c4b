"""Edits random films, in which every cut, flash and transition is known."""

import copy
import dataclasses
import enum

import cv2
import numpy as np
from numpy.typing import NDArray

from tools.fit import scene_effects as effects
from tools.fit import scene_layouts as layouts
from tools.fit import scene_shots as shots
from tools.fit import scene_transitions as transitions
from tools.fit.scene_canvas import BLACK, FRAMES, WHITE, Canvas, Shot, difference, mix, scaled
from tools.fit.scene_footage import Footage, Picture

# The columns of the labels. Each is a kind of change, as in classifier.hpp's SceneScore.
CUT, ECHO, FLASH, GRADUAL, KIND = range(5)
EITHER = -1
Labels = NDArray[np.int8]

# In 8-bit levels. A smaller change of shot counts neither way.
LEAST_VISIBLE = 0.8


class Kind(enum.IntEnum):
    FADE_OUT = 0
    FADE_IN = 1
    DISSOLVE = 2
    WIPE = 3


@dataclasses.dataclass
class Film:
    lumas: list[Picture]
    chromas: Picture  # By frame, plane, row and column.
    labels: Labels


class Editor:
    def __init__(self, canvas: Canvas, clips: list[list[Footage]], patterns_only: bool) -> None:
        self.canvas, self.clips = canvas, clips
        self.content = canvas.choices(("footage", "plain", "patterns", "screen"),
                                      (54, 19, 18, 9))[0]
        # Such a film has only test patterns or screens, with few transitions and overlays.
        self.patterns_only = patterns_only
        if patterns_only:
            self.content = canvas.choices(("patterns", "screen"), (5, 1))[0]
        self.variety = canvas.choice((0, 0.1, 0.9))
        self.grey = canvas.chance(0.8 if patterns_only else 0.6)
        self.look = effects.look(canvas)
        self.is_graded = canvas.chance({"footage": 0.7, "patterns": 0.3}.get(self.content, 0))
        self.lamps = canvas.choice((0, 0.15, 0.6))
        self.gradual_share = canvas.choice((0, 0, 0.4) if patterns_only else (0.05, 0.3, 0.8))
        self.shot_frames = canvas.choice((6, 15, 20, 30, 30, 50, 60, 100, 150))
        if patterns_only:
            self.shot_frames = min(self.shot_frames, 20)
        # Both sides of a cut in a fight or a chase move fast, and show the same place.
        self.is_action = self.content in ("footage", "plain") and canvas.chance(0.3)
        if self.is_action:
            self.shot_frames = min(self.shot_frames, 30)
            self.gradual_share = min(self.gradual_share, 0.3)
        self.is_slide_show = self.content != "screen" and canvas.chance(0.03)
        self.short_shots = 0
        self.slides = (shots.Slides(canvas, [self.photo() for _ in range(4)])
                       if self.content == "screen" else None)
        self.clip, self.zoom = self.any_clip(), 1.0
        self.footage: Footage | None = None
        self.pattern = ""
        self.pictures: list[Picture] = []
        # Longer than the film, whose last transition may run over.
        self.labels: Labels = np.zeros((3 * FRAMES, 5), np.int8)

    def any_clip(self) -> list[Footage]:
        return self.canvas.choices(self.clips, [len(clip) ** 0.75 for clip in self.clips])[0]

    def photo(self) -> Picture:
        footage = self.canvas.choice(self.any_clip())
        return scaled(footage[self.canvas.randrange(len(footage))], self.canvas.size)

    def real_shot(self, length: int) -> Shot:
        """As in real edits, it often shows the same scene as the last."""
        canvas, plain = self.canvas, self.content == "plain"
        if canvas.chance(0.3 if self.is_action else 0.55) or self.short_shots:
            self.clip = self.any_clip()
            if canvas.chance(0.3):
                self.look = effects.look(canvas)
        footage = canvas.choice(self.clip)
        zoom = 1 if plain else canvas.choice((1, canvas.spread(1, 1.6), canvas.spread(1, 3)))
        if footage is self.footage:
            zoom = 1 if self.zoom > 1.8 else self.zoom * canvas.uniform(1.7, 2.4)
        self.footage, self.zoom = footage, zoom
        shot = shots.filmed(canvas, footage, length, zoom, plain, self.is_action)
        if canvas.chance(0.12):
            shot = effects.exposed(canvas, shot)
        if plain:
            return shot
        if canvas.chance(0.1):
            shot = shots.on_ground(canvas, shot)
        if canvas.chance(0.3 if self.is_action else 0.15):
            shot = shots.crossed(canvas, shot, length, self.photo())
        if canvas.chance(0.12):
            shot = shots.layered(canvas, shot, self.photo())
        return shots.refocused(canvas, shot) if canvas.chance(0.04) else shot

    def pattern_shot(self) -> Shot:
        canvas = self.canvas
        kinds = [kind for kind in ("snow", "bars", "ball") if kind != self.pattern] + ["flat"] * 2
        self.pattern = canvas.choice(kinds) if canvas.chance(self.variety) else "texture"
        match self.pattern:
            case "snow":
                return shots.snowing(canvas, canvas.flat(BLACK), np.s_[:, :])
            case "bars":
                return shots.bars(canvas, self.grey)
            case "ball":
                return shots.ball(canvas)
        colour = (canvas.uniform(16, 235), *BLACK[1:]) if self.grey else canvas.colour()
        return (shots.still(canvas.flat(colour)) if self.pattern == "flat"
                else shots.texture(canvas, self.grey))

    def next_shot(self, length: int) -> tuple[Shot, bool]:
        """Also says whether its light changes."""
        canvas = self.canvas
        if self.slides and canvas.chance(0.9):
            return self.slides.shot(), False
        if self.content == "footage" and canvas.chance(0.09):
            return shots.title(canvas), False
        if canvas.chance(0.04):
            return shots.still(canvas.flat(BLACK)), False
        shot = self.pattern_shot() if self.content == "patterns" else self.real_shot(length)
        if self.is_slide_show:
            return shots.still(shot(0)), False
        has_lamp = (self.content != "plain" and self.pattern in ("", "texture")
                    and canvas.chance(self.lamps))
        if self.is_graded:
            shot = with_lut(shot, self.look)
        elif self.pattern == "texture" and self.variety and canvas.chance(0.4):
            shot = with_lut(shot, effects.look(canvas))
        if has_lamp:
            lamp = canvas.choices((effects.lit, effects.flared, effects.blacked_out), (5, 2, 2))[0]
            shot = lamp(canvas, shot, length)
        return shot, has_lamp

    def shot_length(self) -> int:
        if self.is_slide_show:
            return max(self.shot_frames // 4, 4)
        if self.short_shots == 0 and self.content != "screen" and self.canvas.chance(0.05):
            self.short_shots = self.canvas.choice((1, 1, 1, 2, 3, 5, 8))
        if self.short_shots:
            self.short_shots -= 1
            return self.canvas.choice((1, 1, 2, 2, 3, 4))
        return max(int(self.shot_frames * self.canvas.spread(0.3, 2)), 4)

    def ramp_length(self) -> int:
        return int(self.canvas.choice((self.canvas.spread(3, 30), self.canvas.spread(6, 40),
                                       self.canvas.spread(8, 75))))

    def add_ramp(self, old: Shot, new: Shot, steps: int, kind: Kind,
                 blend: transitions.Blend) -> None:
        start = len(self.pictures)
        blend = transitions.eased(self.canvas, blend)
        self.pictures += [blend(old(step), new(step), (step + 1) / steps)
                          for step in range(min(steps - 1, FRAMES - start))]
        least = LEAST_VISIBLE * (2 if self.slides or kind != Kind.DISSOLVE else 12)
        visible = difference(old(steps // 2), new(steps // 2)) > least
        self.labels[start:start + steps, GRADUAL] = 1 if visible else EITHER
        self.labels[start:start + steps, KIND] = kind
        # A ramp between a nearly blank picture and another is as much a fade.
        if kind == Kind.DISSOLVE and self.content != "screen":
            for shot, fade in ((old, Kind.FADE_IN), (new, Kind.FADE_OUT)):
                if np.ptp(np.percentile(shot(steps // 2)[::4, ::4, 0], (1, 99))) < 3:
                    self.labels[start:start + steps, KIND] = fade

    def add_flashes(self, start: int) -> None:
        """To the shot that began at `start`."""
        canvas, pictures = self.canvas, self.pictures
        kind = canvas.choice(("white", "lit", "lit", "dying", "black", "other"))
        gain, lift = canvas.uniform(1, 2.5), canvas.uniform(25, 110)
        period = canvas.choice((0, 0, 0, canvas.randint(2, 6)))
        other = self.next_shot(4)[0] if kind == "other" else shots.still(
            canvas.flat(BLACK if kind == "black" else WHITE))
        frame = start + canvas.randint(2, 20)
        while frame + (length := 1 if period else canvas.randint(1, 3)) + 1 < len(pictures):
            for step in range(length):
                before = pictures[frame + step]
                if kind == "lit":
                    pictures[frame + step] = effects.graded(before, gain, lift)
                elif kind == "dying" and step > 0:
                    pictures[frame + step] = effects.graded(before, 1, lift / step)
                else:
                    pictures[frame + step] = other(step)
                visible = difference(before, pictures[frame + step]) > 8
                self.labels[frame + step, FLASH] = 1 if visible else EITHER
            frame += period or length + canvas.randint(3, 30)

    def add_insert(self, start: int) -> None:
        """Another shot within the one that began at `start`. It is too long to be a flash."""
        first, length = start + self.canvas.randint(4, 15), self.canvas.randint(4, 9)
        if first + length + 4 <= len(self.pictures):
            insert, has_lamp = self.next_shot(length)
            if not has_lamp:
                self.pictures[first:first + length] = map(insert, range(length))
                self.labels[[first, first + length], CUT] = 1

    def add_flashes_at_cuts(self) -> None:
        """On the last frames of a shot or on its first. A cut is where the new shot shows."""
        canvas = self.canvas
        self.pictures, labels = list(self.pictures), self.labels
        for cut in np.flatnonzero(labels[4:FRAMES - 4, CUT] == 1) + 4:
            near = labels[cut - 4:cut + 5, :KIND]
            if np.count_nonzero(near) > 1 or canvas.chance(0.4):
                continue
            length = canvas.choice((1, 1, 2, 2, 3))
            gain, lift = canvas.uniform(1, 2.5), canvas.uniform(15, 110)
            kind = canvas.choice(("before", "before", "before", "white", "after"))
            first = cut if kind == "after" else cut - length
            old = self.pictures[cut - 1], self.pictures[cut]
            for frame in range(first, first + length):
                before = self.pictures[frame]
                self.pictures[frame] = (canvas.flat(WHITE) if kind == "white"
                                        else effects.graded(before, gain, lift))
                if kind != "after":
                    visible = min(difference(each, self.pictures[frame]) for each in old) > 8
                    labels[frame, FLASH] = 1 if visible else EITHER
            if kind == "after":
                labels[cut + 1:cut + length + 1, FLASH] = EITHER

    def edit(self, flashes: bool) -> None:
        canvas = self.canvas
        old: Shot | None = None
        while len(self.pictures) < FRAMES:
            length, steps = self.shot_length(), self.ramp_length()
            kind = "cut"
            if old and canvas.chance(self.gradual_share / (1 + 3 * self.short_shots)):
                kind = canvas.choices(("dissolve", "fade", "wipe", "mixed"), (42, 28, 26, 4))[0]
                length = max(length, 6)
            new, has_lamp = self.next_shot(min(length + steps, FRAMES))
            begun = len(self.pictures)
            played = self.join(old, new, kind, steps) if old else 0
            start = len(self.pictures)
            self.pictures += [new(played + frame) for frame in range(min(length, FRAMES - start))]
            if has_lamp:
                self.labels[begun + 1:len(self.pictures) + 1, FLASH] = EITHER
            elif flashes and canvas.chance(0.5):
                self.add_flashes(start)
            elif canvas.chance(0.04):
                self.add_insert(start)
            old = later(new, played + length)
        del self.pictures[FRAMES:]
        for frame in np.flatnonzero(self.labels[:FRAMES, CUT]):
            if difference(*self.pictures[frame - 1:frame + 1]) < LEAST_VISIBLE:
                self.labels[frame, CUT] = EITHER

    def join(self, old: Shot, new: Shot, kind: str, steps: int) -> int:
        """Returns how many frames of the new shot that took."""
        canvas, start = self.canvas, len(self.pictures)
        if kind == "dissolve":
            self.add_ramp(old, new, steps, Kind.DISSOLVE, transitions.dissolve(canvas))
        elif kind == "wipe":
            steps = max(steps, 5)
            art = effects.graphic(canvas, self.photo())
            self.add_ramp(old, new, steps, Kind.WIPE,
                          transitions.wipe(canvas, art, bool(self.slides)))
        elif kind == "mixed":
            self.pictures.append(mix(old(0), new(0), canvas.uniform(0.3, 0.7)))
            self.labels[start:start + 2, CUT] = self.labels[start + 1, ECHO] = 1
            return 1
        elif kind == "fade":
            colour = canvas.choices((BLACK, WHITE), (7, 3))[0]
            blank = shots.still(canvas.flat(colour))
            steps = min(steps, 40 if colour == BLACK else canvas.choice((3, 5, 8, 30, 30)))
            down, up = canvas.choices(((1, 1), (1, 0), (0, 1)), (3, 1, 1))[0]
            if down:
                self.add_ramp(old, blank, max(int(steps * canvas.spread(0.6, 1.4)), 3),
                              Kind.FADE_OUT,
                              transitions.fade(canvas, True))
            else:
                self.labels[start, CUT] = 1
            rest = canvas.choice((1, 1, canvas.randint(1, 8), canvas.randint(1, 30)))
            self.pictures += [blank(0)] * (rest if down and up else rest + 3)
            if not up:
                self.labels[len(self.pictures), CUT] = 1
                return 0
            self.add_ramp(blank, new, steps, Kind.FADE_IN, transitions.fade(canvas, False))
        else:
            self.labels[start, CUT] = 1
            return 0
        return steps - 1

    def edit_in_colour(self) -> None:
        """Cuts that leave no trace, or next to none, in the luma."""
        canvas = self.canvas
        luma = canvas.choice((shots.still(canvas.flat(canvas.colour())),
                              shots.texture(canvas, True),
                              with_lut(self.real_shot(FRAMES), self.look)))
        angle = canvas.uniform(0, 7)
        while len(self.pictures) < FRAMES:
            start = len(self.pictures)
            self.labels[start, CUT] = start > 0
            angle += canvas.uniform(1.5, 4.8)
            radius = canvas.uniform(30, 90)
            colours = shots.texture(canvas, False, True) if canvas.chance(0.3) else shots.still(
                canvas.flat((0, 128 + radius * np.cos(angle), 128 + radius * np.sin(angle))))
            for frame in range(start, min(start + canvas.randint(6, 50), FRAMES)):
                self.pictures.append(colours(frame).copy())
                self.pictures[-1][..., 0] = luma(frame)[..., 0]

    def reversed(self) -> "Editor":
        """The same edit played backward, which is another film for little time."""
        other = copy.copy(self)
        other.pictures, other.labels = self.pictures[::-1], np.zeros_like(self.labels)
        labels = other.labels
        labels[1:FRAMES] = self.labels[FRAMES - 1:0:-1]
        labels[:FRAMES, FLASH] = self.labels[FRAMES - 1::-1, FLASH]
        labels[:, ECHO] = np.roll(labels[:, ECHO], 1)
        labels[labels[:, KIND] <= Kind.FADE_IN, KIND] ^= 1
        return other

    def convert_rate(self, only_repeats: bool) -> None:
        """To a higher frame rate: by repeats, by blends, or by pulldown of fields."""
        canvas = self.canvas
        how = "repeat" if only_repeats else canvas.choice(("repeat",) * 3 + ("blend", "fields"))
        rate = canvas.choice((0.8, 0.8, 5 / 6, 0.5, 0.4) + (0.5, 1 / 3, 1 / 3) * (how == "repeat"))
        if not only_repeats and canvas.chance(0.6 if self.patterns_only else 0.1):
            how, rate = "repeat", 1 / canvas.randint(2, 7)
        source, labels = self.pictures, self.labels
        self.pictures, self.labels = [], np.zeros_like(labels)
        last = 0.0
        for frame in range(FRAMES):
            whole, share = int(frame * rate), frame * rate % 1
            share = {"repeat": 0, "blend": share, "fields": 0.5 * (share + rate / 2 >= 1)}[how]
            picture = mix(source[whole], source[whole + 1], share if how == "blend" else 0)
            if how == "fields" and share:
                picture[::2] = source[whole + 1][::2]
            self.pictures.append(picture)
            label = self.labels[frame]
            label[:] = labels[int(np.ceil(whole + share))]
            label[CUT] = label[ECHO] = 0
            if labels[int(np.ceil(whole + share)) + 1, GRADUAL] == 0 and whole + share == last:
                label[GRADUAL] = 0  # The new shot already stands clear.
            for step in range(int(last) + 1, int(np.ceil(whole + share)) + 1):
                part = min(whole + share, step) - max(last, step - 1)
                if labels[step, CUT] and part > 0.1:
                    label[CUT] = labels[step, CUT] if part > 0.3 else EITHER
                    label[ECHO] = labels[step, ECHO] or last > step - 0.9
            last = whole + share


def with_lut(shot: Shot, table: Picture) -> Shot:
    return lambda frame: np.asarray(cv2.LUT(shot(frame), table))


def later(shot: Shot, frames: int) -> Shot:
    return lambda frame: shot(min(frames + frame, FRAMES - 1))


def add_effects(editor: Editor) -> list[Picture]:
    canvas, film = editor.canvas, [picture.copy() for picture in editor.pictures]
    if editor.patterns_only and canvas.chance(0.6):
        return film
    if editor.content == "footage" and canvas.chance(0.07):
        film = effects.wear(canvas, film)
        editor.labels[editor.labels[:, FLASH] == 0, FLASH] = EITHER
    if canvas.chance(0.12):
        film = effects.softened(canvas, film)
    has_bars = canvas.chance(0.12) and not editor.slides
    if has_bars:
        effects.letterbox(canvas, film)
    if canvas.chance(0.1):
        effects.subtitle(canvas, film)
    if canvas.chance(0.1 if has_bars else 0.3):
        inset = shots.filmed(canvas, canvas.choice(editor.any_clip()), FRAMES, 1, True)
        effects.overlay(canvas, film, editor.photo(), inset)
    if canvas.chance(0.12):
        film = layouts.flattened(canvas, film)
    if canvas.chance(0.1):
        film = layouts.flickering(canvas, film)
    if canvas.chance(0.1):
        film = layouts.framed(canvas, film, editor.photo())
    return film


def make_films(seed: int, clips: list[list[Footage]], patterns_only: bool) -> list[Film]:
    canvas = Canvas(seed)
    editor = Editor(canvas, clips, patterns_only)
    if canvas.chance(0.015):
        editor.edit_in_colour()
    else:
        editor.edit(flashes=canvas.chance(0.5 if editor.content == "patterns" else 0.16))
    return [finish_film(version) for version in (editor.reversed(), editor)]


def finish_film(editor: Editor) -> Film:
    canvas = editor.canvas
    if canvas.chance(0.12) and not editor.slides:
        editor.add_flashes_at_cuts()
    # Blended with its neighbours, a flash could become two cuts.
    has_flash = (editor.labels[:, FLASH] == 1).any()
    if not editor.is_slide_show and canvas.chance(
            0.12 if has_flash else 0.5 if editor.patterns_only else 0.25):
        editor.convert_rate(only_repeats=has_flash)
    pictures = add_effects(editor)
    height, width = pictures[0].shape[:2]
    planes = np.empty((FRAMES, 3, height, width), np.uint8)
    for picture, parts in zip(pictures, planes):
        cv2.split(picture, list(parts))
    if canvas.chance(0.15) and not editor.patterns_only:
        planes = effects.coded(canvas, planes)

    # The back end's costs depend on the size, so a few films are far larger or smaller.
    # In a tiny one, a lamp could not be told from a cut.
    tiny_share = 0 if editor.lamps else 30 if editor.content == "patterns" else 3
    huge_share = 0 if editor.patterns_only else 2.5
    scale = canvas.choices((1, 2, 5, 0), (78, 16.5, huge_share, tiny_share))[0]
    scale = min(scale, 1200 // max(width, height)) if scale > 1 else scale
    size = (width * scale, height * scale)
    if scale == 0:
        size = canvas.choices(((int(canvas.spread(2, 130)), int(canvas.spread(2, 100))),
                               (canvas.randint(100, 600), 2), (2, canvas.randint(100, 600))),
                              (6, 1, 1))[0]
    lumas = [luma if scale == 1 else cv2.resize(
        luma, size, interpolation=cv2.INTER_LINEAR if scale else cv2.INTER_AREA)
        for luma in planes[:, 0]]
    if canvas.chance(0.08 if editor.slides else 0.35):
        deviation = canvas.spread(0.7, 45 if editor.content == "patterns" else 14)
        lumas = [effects.noisy_plane(canvas, luma, deviation) for luma in lumas]
    return Film(lumas, np.ascontiguousarray(planes[:, 1:, ::4]), editor.labels[:FRAMES])
