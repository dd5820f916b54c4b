#include "gst/overlay/block_layers.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <vector>

namespace cllookahead {
namespace {

using Point = std::complex<double>;

constexpr double kArrowSpacing = 18;  ///< The minimum, in layout units.
constexpr double kShortestArrow = 3;
constexpr double kArrowHead = 4.5;

uint32_t premultiplied_argb(const Color& color) {
  const auto channel = [&](double value) { return std::lround(255 * value * color.alpha); };
  return channel(1) << 24 | channel(color.red) << 16 | channel(color.green) << 8 |
         channel(color.blue);
}

void trace_arrow(cairo_t* cairo, Point tail, Point shaft) {
  const Point tip = tail + shaft;
  const Point barb = shaft * std::min(0.6, kArrowHead / std::abs(shaft));
  const Point turn = std::polar(1.0, std::numbers::pi / 7);
  const Point left = tip - barb * turn;
  const Point right = tip - barb / turn;
  cairo_move_to(cairo, tail.real(), tail.imag());
  cairo_line_to(cairo, tip.real(), tip.imag());
  cairo_move_to(cairo, left.real(), left.imag());
  cairo_line_to(cairo, tip.real(), tip.imag());
  cairo_line_to(cairo, right.real(), right.imag());
}

}  // namespace

double HeatScale::heat(double value) const {
  const double heat = logarithmic ? std::log(value / cold) / std::log(1.0 * hot / cold)
                                  : (value - cold) / (hot - cold);
  return heat > 0 ? std::min(heat, 1.0) : 0;  // Not std::clamp, which lets a NaN through.
}

double HeatScale::value(double heat) const {
  return logarithmic ? cold * std::pow(1.0 * hot / cold, heat) : std::lerp(cold, hot, heat);
}

Color heat_color(double heat) {
  // Brightness rises all the way, so the map also reads in grey video and to colour-blind eyes.
  static constexpr std::array kStops = {Color::hex(0x10104a), Color::hex(0x5b1fa8),
                                        Color::hex(0xd12f86), Color::hex(0xff8a3c),
                                        Color::hex(0xfff06a)};
  const double position = heat * (kStops.size() - 1);
  const size_t below = std::min(static_cast<size_t>(position), kStops.size() - 2);
  const Color& from = kStops[below];
  const Color& to = kStops[below + 1];
  const double part = position - static_cast<double>(below);
  return {std::lerp(from.red, to.red, part), std::lerp(from.green, to.green, part),
          std::lerp(from.blue, to.blue, part)};
}

void draw_heat_map(Canvas& canvas, const BlockGrid& grid, const HeatScale& scale, double opacity,
                   const std::function<double(size_t)>& value_of) {
  std::vector<uint32_t> pixels(size_t{grid.columns} * grid.rows);
  for (size_t i = 0; i < pixels.size(); ++i) {
    const double heat = scale.heat(value_of(i));
    pixels[i] = premultiplied_argb(heat_color(heat).faded(opacity * heat));
  }
  const SurfacePtr map = wrap_pixels(pixels.data(), grid.columns, grid.rows);

  cairo_t* cairo = canvas.cairo();
  cairo_save(cairo);
  cairo_rectangle(cairo, grid.area.x, grid.area.y, grid.area.width, grid.area.height);
  cairo_translate(cairo, grid.area.x, grid.area.y);
  cairo_scale(cairo, grid.block_size * grid.scale_x(), grid.block_size * grid.scale_y());
  cairo_set_source_surface(cairo, map.get(), 0, 0);
  cairo_pattern_set_filter(cairo_get_source(cairo), CAIRO_FILTER_NEAREST);
  cairo_fill(cairo);
  cairo_restore(cairo);
}

void draw_arrows(Canvas& canvas, const BlockGrid& grid, const GstClLookaheadVector* vectors,
                 double magnification) {
  const double block_width = grid.block_size * grid.scale_x();
  const double block_height = grid.block_size * grid.scale_y();
  const auto step = [](double block) { return static_cast<size_t>(kArrowSpacing / block) + 1; };
  const size_t column_step = step(block_width);
  const size_t row_step = step(block_height);
  const double longest = canvas.bounds().width;
  // Vectors are in quarter pixels and point back to where the content was.
  const double length = -magnification / 4;

  cairo_t* cairo = canvas.cairo();
  for (size_t row = row_step / 2; row < grid.rows; row += row_step) {
    for (size_t column = column_step / 2; column < grid.columns; column += column_step) {
      const GstClLookaheadVector vector = vectors[row * grid.columns + column];
      const Point shaft(vector.x * length * grid.scale_x(), vector.y * length * grid.scale_y());
      if (std::abs(shaft) < kShortestArrow) continue;
      const Point centre(grid.area.x + (column + 0.5) * block_width,
                         grid.area.y + (row + 0.5) * block_height);
      // One at a time: Cairo is far slower on a single path with thousands of crossings.
      trace_arrow(cairo, centre, shaft * std::min(1.0, longest / std::abs(shaft)));
      canvas.set_color(kInk.faded(0.5));
      cairo_set_line_width(cairo, 2.6);
      cairo_stroke_preserve(cairo);
      canvas.set_color(kWhite);
      cairo_set_line_width(cairo, 1.2);
      cairo_stroke(cairo);
    }
  }
}

}  // namespace cllookahead
