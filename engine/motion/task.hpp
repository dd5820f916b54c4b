// One frame's work, in the form that both back ends run.
#pragma once

#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#include "engine/core/host_memory.hpp"
#include "engine/motion/field.hpp"
#include "engine/motion/layout.hpp"

namespace cllookahead::motion {

enum PassKind {
  kSearchPass,
  kRelightPass,
  kSettlePass,
  kBlendPass,
  kCheckPass,
  kSmallIntraPass,
  kLargeIntraPass,
  kPassKinds
};

/// How a frame's light differs from that of the frames around it.
struct Lights {
  model::Light previous{};
  model::Light next{};
};

struct Task {
  int64_t frame = 0;
  std::vector<std::pair<PassKind, model::Pass>> passes;  ///< To run in this order.
  std::vector<uint8_t> inputs;
  std::span<uint8_t> results;  ///< For the back end to fill.
  Field field;                 ///< Views and owns those bytes.

  /// The frames that it reads.
  [[nodiscard]] int64_t first_frame() const { return frame - (field.has_previous ? 1 : 0); }
  [[nodiscard]] int64_t last_frame() const { return frame + (field.has_next ? 1 : 0); }
};

/// Throws SettingsError, which names the array at fault and what was expected of it.
void validate(const Layout& layout, const Request& request);

/// `next` is the frame after, or null if there is none or the search is not bidirectional. `usual`
/// is a pool of blocks sized for the results of a frame without a request.
Task make_task(const Layout& layout, int64_t frame, const Input& input, const Input* next,
               const Lights& lights, const BlockPool& usual);

/// The size of a task's results.
size_t result_bytes(const Layout& layout, const Request& request);

}  // namespace cllookahead::motion
