// A transparent picture to draw on, and the few shapes that the overlay is made of.
#pragma once

#include <cairo.h>

#include <algorithm>
#include <numbers>
#include <string>

#include "gst/lib/common/pointers.hpp"

namespace cllookahead {

struct Color {
  double red = 0;
  double green = 0;
  double blue = 0;
  double alpha = 1;

  static constexpr Color hex(unsigned rgb) {
    return {(rgb >> 16) / 255.0, (rgb >> 8 & 0xff) / 255.0, (rgb & 0xff) / 255.0};
  }
  [[nodiscard]] constexpr Color faded(double opacity) const {
    return {red, green, blue, alpha * opacity};
  }
};

inline constexpr Color kWhite = Color::hex(0xffffff);
inline constexpr Color kInk = Color::hex(0x0b0f19);

struct Box {
  double x = 0;
  double y = 0;
  double width = 0;
  double height = 0;

  [[nodiscard]] double right() const { return x + width; }
  [[nodiscard]] double bottom() const { return y + height; }
};

using SurfacePtr = Owned<cairo_surface_t, cairo_surface_destroy>;

/// `pixels` is `width` x `height` of premultiplied ARGB, and outlives the surface.
inline SurfacePtr wrap_pixels(uint32_t* pixels, int width, int height) {
  return SurfacePtr(cairo_image_surface_create_for_data(
      reinterpret_cast<unsigned char*>(pixels), CAIRO_FORMAT_ARGB32, width, height, 4 * width));
}

/// Coordinates are layout units: the picture is at least 640 by 540 of them, whatever its size in
/// pixels, so the overlay looks the same at every size.
class Canvas {
 public:
  enum class Align { kLeft, kCenter, kRight };

  Canvas(uint32_t* pixels, int width, int height)
      : surface_(wrap_pixels(pixels, width, height)),
        context_(cairo_create(surface_.get())),
        unit_(std::min(width / 640.0, height / 540.0)),
        bounds_{0, 0, width / unit_, height / unit_} {
    cairo_scale(cairo(), unit_, unit_);
    cairo_select_font_face(cairo(), "sans-serif", CAIRO_FONT_SLANT_NORMAL, CAIRO_FONT_WEIGHT_BOLD);
    cairo_set_antialias(cairo(), CAIRO_ANTIALIAS_FAST);
  }

  [[nodiscard]] cairo_t* cairo() const { return context_.get(); }
  [[nodiscard]] const Box& bounds() const { return bounds_; }

  /// Completes the pixels, and returns the first failure of any drawing call.
  cairo_status_t finish() {
    cairo_surface_flush(surface_.get());
    return cairo_status(cairo());
  }

  void set_color(const Color& color) {
    cairo_set_source_rgba(cairo(), color.red, color.green, color.blue, color.alpha);
  }

  void fill(const Box& box, const Color& color) {
    set_color(color);
    cairo_rectangle(cairo(), box.x, box.y, box.width, box.height);
    cairo_fill(cairo());
  }

  /// A box with round corners.
  void panel(const Box& box, const Color& color) {
    constexpr double kRadius = 6;
    constexpr double kQuarter = std::numbers::pi / 2;
    cairo_new_path(cairo());
    cairo_arc(cairo(), box.right() - kRadius, box.bottom() - kRadius, kRadius, 0, kQuarter);
    cairo_arc(cairo(), box.x + kRadius, box.bottom() - kRadius, kRadius, kQuarter, 2 * kQuarter);
    cairo_arc(cairo(), box.x + kRadius, box.y + kRadius, kRadius, 2 * kQuarter, 3 * kQuarter);
    cairo_arc(cairo(), box.right() - kRadius, box.y + kRadius, kRadius, 3 * kQuarter, 4 * kQuarter);
    set_color(color);
    cairo_fill(cairo());
  }

  double text_width(const std::string& text, double size) {
    cairo_text_extents_t extents;
    cairo_set_font_size(cairo(), size);
    cairo_text_extents(cairo(), text.c_str(), &extents);
    return extents.x_advance;
  }

  /// Capitals are centred on `y`. Returns the width.
  double text(const std::string& text, double x, double y, double size, const Color& color,
              Align align = Align::kLeft) {
    constexpr double kCapitalHeight = 0.72;
    const double width = text_width(text, size);
    cairo_move_to(cairo(), x - width * static_cast<int>(align) / 2, y + size * kCapitalHeight / 2);
    set_color(color);
    cairo_show_text(cairo(), text.c_str());
    cairo_new_path(cairo());
    return width;
  }

 private:
  SurfacePtr surface_;
  Owned<cairo_t, cairo_destroy> context_;
  double unit_;
  Box bounds_;
};

}  // namespace cllookahead
