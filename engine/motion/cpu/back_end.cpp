#include "engine/motion/cpu/back_end.hpp"

#include <algorithm>

#include "engine/core/rounding.hpp"

namespace cllookahead::cpu {
namespace {

using namespace model;

// Each task is some tens of microseconds of work.
constexpr int kRowsPerTask = 32;
constexpr int kItemsPerTask = 128;

}  // namespace

MotionBackEnd::MotionBackEnd(const motion::Layout& layout, int threads,
                             const MotionRoutines& routines)
    : layout_(layout),
      routines_(routines),
      frames_(1, require_host_memory(layout.frames_bytes())),
      slots_(layout.frame_slots),
      pool_(threads) {}

void MotionBackEnd::reset() {
  unread_.clear();
  std::ranges::fill(slots_, Slot{});
}

void MotionBackEnd::finish(const motion::Task& task) {
  const bool wants_half_pixels = layout_.settings.precision != motion::Precision::kWhole ||
                                 !task.field.skip_residuals.empty() ||
                                 !task.field.pair_residuals.empty();
  for (int64_t frame = task.first_frame(); frame <= task.last_frame(); ++frame) {
    Slot& slot = slots_[frame % layout_.frame_slots];
    if (slot.frame != frame) {
      pad(frame, unread_.at(frame));
      unread_.erase(frame);
      slot = {frame, false};
    }
    if (wants_half_pixels && !std::exchange(slot.has_half_pixels, true)) interpolate(frame);
  }
  for (const auto& step : task.passes) {
    in_runs(0, step.second.items, kItemsPerTask, [&](int begin, int end) {
      routines_.passes[step.first](layout_.setup, step.second, frames_[0], task, begin, end);
    });
  }
}

void MotionBackEnd::pad(int64_t frame, const LumaView& luma) {
  const size_t stride = layout_.setup.planes.stride;
  in_runs(0, layout_.plane_rows(), kRowsPerTask, [&](int begin, int end) {
    for (int y = begin; y < end; ++y) {
      uint8_t* row = frames_[0] + layout_.frame_offset(frame) + y * stride;
      read_padded_row(luma, std::max(y - kMargin, 0), {row + kMargin, stride - kMargin});
      std::fill_n(row, kMargin, row[kMargin]);
    }
  });
}

void MotionBackEnd::interpolate(int64_t frame) {
  const Planes& planes = layout_.setup.planes;
  uint8_t* plane = frames_[0] + layout_.frame_offset(frame);
  in_runs(kFilterReach, layout_.plane_rows() - kFilterReach, kRowsPerTask, [&](int begin, int end) {
    for (int y = begin; y < end; ++y) routines_.interpolate_row(planes, plane + y * planes.stride);
  });
}

void MotionBackEnd::in_runs(int begin, int end, int run,
                            const std::function<void(int, int)>& work) {
  pool_.run(divide_up(end - begin, run), [&](size_t number) {
    const int first = begin + static_cast<int>(number) * run;
    work(first, std::min(first + run, end));
  });
}

}  // namespace cllookahead::cpu
