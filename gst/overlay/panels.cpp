#include "gst/overlay/panels.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <string>

#include "gst/lib/common/text.hpp"

namespace cllookahead {
namespace {

using Align = Canvas::Align;

constexpr double kMargin = 14;
constexpr double kPadding = 12;
constexpr double kBadgeHeight = 34;
constexpr double kSmallText = 11;
constexpr Color kPanel = kInk.faded(0.88);
constexpr Color kLabel = Color::hex(0xc5cddb);
constexpr Color kCut = Color::hex(0xff4d5e);
constexpr Color kTransition = Color::hex(0xc79bff);

/// The CUT badge fades over this many frames, as one frame would pass unseen at playing speed.
constexpr ptrdiff_t kCutFadeFrames = 8;
constexpr size_t kMaxComingFrames = 250;

Color type_color(GstClLookaheadFrameType type) {
  static constexpr std::array kColors = {Color::hex(0xffd23f), Color::hex(0xff9f43),
                                         Color::hex(0x4cb5ff), Color::hex(0x35e0b0),
                                         Color::hex(0xa6e86b)};
  return kColors[type];
}

/// Returns the box that it fills.
Box draw_badge(Canvas& canvas, double x, double y, const std::string& text, const Color& color) {
  constexpr double kText = 17;
  const Box box{x, y, std::max(68.0, canvas.text_width(text, kText) + 2 * kPadding), kBadgeHeight};
  canvas.panel(box, color);
  canvas.text(text, x + box.width / 2, y + box.height / 2, kText, kInk.faded(color.alpha),
              Align::kCenter);
  return box;
}

void draw_type_key(Canvas& canvas, double x, double y) {
  for (const auto type :
       {GST_CL_LOOKAHEAD_FRAME_IDR, GST_CL_LOOKAHEAD_FRAME_I, GST_CL_LOOKAHEAD_FRAME_P,
        GST_CL_LOOKAHEAD_FRAME_BREF, GST_CL_LOOKAHEAD_FRAME_B}) {
    const char* name = gst_cl_lookahead_frame_type_get_name(type);
    x += canvas.text(name, x, y, kSmallText, type_color(type)) + 10;
  }
}

}  // namespace

void draw_frame_type(Canvas& canvas, const GstClLookaheadFrameInfo& frame) {
  constexpr double kText = 14;
  const Box badge =
      draw_badge(canvas, kMargin, kMargin, gst_cl_lookahead_frame_type_get_name(frame.frame_type),
                 type_color(frame.frame_type));
  const std::string label = "frame " + std::to_string(frame.frame_number);
  const Box box{badge.right() + 4, badge.y, canvas.text_width(label, kText) + 2 * kPadding,
                badge.height};
  canvas.panel(box, kPanel);
  canvas.text(label, box.x + kPadding, box.y + box.height / 2, kText, kWhite);
}

void draw_scene_marks(Canvas& canvas, const GstClLookaheadFrameInfo& frame,
                      const History& history) {
  const auto cut =
      std::find_if(history.rbegin(), history.rend(), [](auto& e) { return e.scene_cut; });
  const ptrdiff_t cut_age = cut == history.rend() ? kCutFadeFrames : cut - history.rbegin();

  const double y = kMargin + kBadgeHeight + 4;
  if (frame.flash) {
    draw_badge(canvas, kMargin, y, "FLASH", kWhite);
  } else if (frame.transition != GST_CL_LOOKAHEAD_TRANSITION_NONE) {
    g_autofree char* kind =
        g_ascii_strup(gst_cl_lookahead_transition_get_name(frame.transition), -1);
    draw_badge(canvas, kMargin, y, kind, kTransition);
  } else if (cut_age < kCutFadeFrames) {
    draw_badge(canvas, kMargin, y, "CUT", kCut.faded(1 - 1.0 * cut_age / kCutFadeFrames));
  }

  if (frame.scene_cut) {
    canvas.set_color(kCut);
    cairo_set_line_width(canvas.cairo(), 10);
    cairo_rectangle(canvas.cairo(), 0, 0, canvas.bounds().width, canvas.bounds().height);
    cairo_stroke(canvas.cairo());
  }
}

void draw_legend(Canvas& canvas, const HeatScale& scale) {
  constexpr double kWidth = 220;
  constexpr int kSteps = 48;
  const Box box{canvas.bounds().right() - kMargin - kWidth, kMargin, kWidth, 62};
  const Box bar{box.x + kPadding, box.y + 27, box.width - 2 * kPadding, 10};
  canvas.panel(box, kPanel);
  canvas.text(scale.title, bar.x, box.y + 15, kSmallText, kWhite);
  // Each step covers the rest of the bar, so that no seam shows between steps.
  for (int step = 0; step < kSteps; ++step) {
    const double start = bar.width * step / kSteps;
    canvas.fill({bar.x + start, bar.y, bar.width - start, bar.height},
                heat_color(step / (kSteps - 1.0)));
  }
  for (const Align align : {Align::kLeft, Align::kCenter, Align::kRight}) {
    const double heat = static_cast<int>(align) / 2.0;
    const long value = std::lround(scale.value(heat));
    const char* sign = value > 0 && !scale.logarithmic ? "+" : "";
    canvas.text(format_text("%s%ld", sign, value), bar.x + heat * bar.width, bar.bottom() + 12,
                kSmallText, kLabel, align);
  }
}

void draw_chart(Canvas& canvas, const GstClLookaheadFrameInfo& frame, const History& history) {
  constexpr double kHeight = 96;
  const Box& bounds = canvas.bounds();
  const Box box{kMargin, bounds.bottom() - kMargin - kHeight, bounds.width - 2 * kMargin, kHeight};
  const Box plot{box.x + kPadding, box.y + 27, box.width - 2 * kPadding, box.height - 37};

  History bars = history;
  const size_t past = bars.size();
  for (size_t i = 0; i < std::min<size_t>(frame.n_coming, kMaxComingFrames); ++i) {
    const auto type = static_cast<GstClLookaheadFrameType>(frame.coming_types[i]);
    bars.push_back({frame.coming_costs[i], type, false, false});
  }
  // Reserve space for the whole depth, so that the current frame stays in one place.
  const size_t coming_slots = std::clamp<size_t>(frame.depth, bars.size() - past, kMaxComingFrames);
  const double slot = plot.width / static_cast<double>(kHistoryLength + coming_slots);
  const double now = plot.x + slot * kHistoryLength;
  const double peak = std::max<uint64_t>(1, std::ranges::max(bars, {}, &ChartedFrame::cost).cost);

  canvas.panel(box, kPanel);
  canvas.fill({now, plot.y, plot.right() - now, plot.height}, kWhite.faded(0.08));
  for (size_t i = 0; i < bars.size(); ++i) {
    const ChartedFrame& bar = bars[i];
    const double x = now + slot * (static_cast<double>(i) - static_cast<double>(past));
    if (bar.in_transition) canvas.fill({x, plot.y, slot, plot.height}, kTransition.faded(0.3));
    // On a linear scale, keyframes would flatten everything else.
    const double height = std::max(1.0, plot.height * std::sqrt(bar.cost / peak));
    canvas.fill({x + 0.12 * slot, plot.bottom() - height, 0.76 * slot, height},
                type_color(bar.type).faded(i < past ? 1 : 0.6));
    if (bar.scene_cut) canvas.fill({x - 1, plot.y, 1.5, plot.height + 5}, kCut);
  }

  const double title_y = box.y + 15;
  const double title_width = canvas.text("frame cost", plot.x, title_y, kSmallText, kWhite);
  draw_type_key(canvas, plot.x + title_width + 16, title_y);
  canvas.fill({now - 0.75, plot.y - 3, 1.5, plot.height + 8}, kWhite);
  if (coming_slots > 0) {
    canvas.text(std::to_string(bars.size() - past) + " frames to come", plot.right(), title_y,
                kSmallText, kLabel, Align::kRight);
  }
}

}  // namespace cllookahead
