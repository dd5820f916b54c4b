// The layers that lie on the picture itself: heat maps and motion arrows.
#pragma once

#include <functional>

#include "gst/lib/meta/gstcllookaheadmeta.h"
#include "gst/overlay/canvas.hpp"

namespace cllookahead {

/// Where a grid of square blocks lies on the canvas.
struct BlockGrid {
  unsigned columns = 0;
  unsigned rows = 0;
  unsigned block_size = 0;  ///< In analysed pixels, like the next two.
  double width = 0;
  double height = 0;
  Box area;  ///< What the analysed picture covers. The last column and row may reach past it.

  [[nodiscard]] double scale_x() const { return area.width / width; }
  [[nodiscard]] double scale_y() const { return area.height / height; }
};

/// How values map to colours. It is fixed, so a colour means the same on every frame.
struct HeatScale {
  const char* title;
  int cold;
  int hot;
  bool logarithmic;

  [[nodiscard]] double heat(double value) const;  ///< 0 to 1.
  [[nodiscard]] double value(double heat) const;
};

Color heat_color(double heat);

/// The hottest blocks have `opacity`, and the coldest leave the picture clear. `value_of` takes a
/// block's index.
void draw_heat_map(Canvas& canvas, const BlockGrid& grid, const HeatScale& scale, double opacity,
                   const std::function<double(size_t)>& value_of);

/// Arrows point the way that the content moved, `magnification` times as far. Where blocks are too
/// small for an arrow each, only some get one.
void draw_arrows(Canvas& canvas, const BlockGrid& grid, const GstClLookaheadVector* vectors,
                 double magnification);

}  // namespace cllookahead
