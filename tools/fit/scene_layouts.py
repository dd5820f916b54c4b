"""What a finished film goes through on its way to a viewer: a frame around it, a grade, flicker."""

import cv2
import numpy as np

from tools.fit.scene_canvas import BLACK, WHITE, Canvas, scaled
from tools.fit.scene_effects import graded, graphic
from tools.fit.scene_footage import Picture


def framed(canvas: Canvas, film: list[Picture], photo: Picture) -> list[Picture]:
    """Inside bars, over a blurred copy of itself, or beside a still panel."""
    kind = canvas.choice(("bars", "bars", "blurred", "panel"))
    wider, taller = canvas.choice(((1, canvas.spread(1.2, 4.2)), (canvas.spread(1.2, 3.2), 1),
                                   (canvas.uniform(1.1, 1.9), canvas.uniform(1.1, 1.9))))
    size = (4 * round(canvas.width * wider / 4), 4 * round(canvas.height * taller / 4))
    place = canvas.choice((0, 1, canvas.random())) if kind == "panel" else 0.5
    left, top = (int(place * (outer - inner)) for outer, inner in zip(size, canvas.size))
    ground = scaled(graphic(canvas, photo) if kind == "panel" else canvas.flat(
        canvas.choice((BLACK, BLACK, WHITE, canvas.colour()))), size)
    zoom = max(wider, taller)
    columns, rows = int(canvas.width * wider / zoom), int(canvas.height * taller / zoom)
    middle = np.s_[(canvas.height - rows) // 2:(canvas.height + rows) // 2,
                   (canvas.width - columns) // 2:(canvas.width + columns) // 2]
    blur = canvas.spread(8, 40)
    frames = []
    for picture in film:
        if kind == "blurred":
            small = cv2.resize(picture[middle], (int(size[0] / blur) + 1, int(size[1] / blur) + 1),
                               interpolation=cv2.INTER_AREA)
            ground = scaled(np.asarray(cv2.blur(small, (3, 3))), size)
        frames.append(ground.copy())
        frames[-1][top:top + canvas.height, left:left + canvas.width] = picture
    return frames


def flattened(canvas: Canvas, film: list[Picture]) -> list[Picture]:
    """As a log profile or haze."""
    gain = canvas.uniform(0.25, 0.6)
    lift, saturation = 219 * (1 - gain) * canvas.uniform(0.2, 0.7), canvas.uniform(0.3, 0.8)
    return [graded(picture, gain, lift, saturation) for picture in film]


def flickering(canvas: Canvas, film: list[Picture]) -> list[Picture]:
    """Too little to be taken for flashes."""
    gain, lift = canvas.spread(0.005, 0.06), canvas.spread(0.3, 5)
    return [graded(picture, 1 + canvas.gauss(0, gain), canvas.gauss(0, lift), 1)
            for picture in film]
