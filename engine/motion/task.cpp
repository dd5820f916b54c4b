#include "engine/motion/task.hpp"

#include <algorithm>
#include <string>

#include "engine/core/errors.hpp"
#include "engine/core/rounding.hpp"
#include "kernels/light.h"

namespace cllookahead::motion {
namespace {

using namespace model;

constexpr int kAlignment = alignof(uint32_t);

int check_blocks(const Request& request) { return request.check_block_size == kMacroblock ? 1 : 4; }

/// The shape of one of a request's arrays, with its public names for error messages.
struct SetsShape {
  const char* counts_name;
  const char* vectors_name;
  int entries;
  int vectors_per_entry;
  bool needs_next_frame;
};

void validate(const Layout& layout, const VectorSets& sets, const SetsShape& shape) {
  if (sets.counts.empty() && sets.vectors.empty()) return;
  if (shape.needs_next_frame && !layout.settings.bidirectional) {
    throw SettingsError(std::string("the request's ") + shape.vectors_name +
                        " need bidirectional=true");
  }
  const Size grid = layout.grid(kMacroblock);
  const auto require_length = [&](const char* name, size_t length, size_t each) {
    const size_t expected = each * layout.blocks(kMacroblock);
    if (length == expected) return;
    throw SettingsError(std::string("the request's ") + name + " array has " +
                        std::to_string(length) + " entries; expected " + std::to_string(expected) +
                        ", which is " + std::to_string(each) + " for each of " +
                        std::to_string(grid.width) + "x" + std::to_string(grid.height) +
                        " macroblocks");
  };
  require_length(shape.counts_name, sets.counts.size(), 1);
  require_length(shape.vectors_name, sets.vectors.size(), shape.entries * shape.vectors_per_entry);
  const auto largest = std::ranges::max_element(sets.counts);
  const std::string name = std::string("the request's ") + shape.counts_name + "[" +
                           std::to_string(largest - sets.counts.begin()) + "]";
  require_range<int>(name.c_str(), *largest, 0, shape.entries);
}

class TaskBuilder {
 public:
  TaskBuilder(const Layout& layout, int64_t frame, const Input& input, const Input* next,
              const BlockPool& usual)
      : layout_(layout), input_(input), next_(next) {
    const size_t bytes = result_bytes(layout, input.request);
    auto results =
        bytes == result_bytes(layout, {})
            ? usual.take()
            : std::shared_ptr<std::byte[]>(std::make_unique_for_overwrite<std::byte[]>(bytes));
    task_.frame = frame;
    task_.results = {reinterpret_cast<uint8_t*>(results.get()), bytes};
    task_.field.has_previous = frame > 0;
    task_.field.has_next = next != nullptr;
    task_.field.check_block_size = input.request.check_block_size;
    task_.field.owner = std::move(results);
    if (frame > 0) previous_frame_ = layout.frame_offset(frame - 1);
    if (next != nullptr) next_frame_ = layout.frame_offset(frame + 1);
  }

  Task build(const Lights& lights) && {
    const Request& request = input_.request;
    Field& field = task_.field;
    const int own_coarse_vectors = send(std::span(input_.coarse_vectors));
    Pass forward = search(previous_frame_, request.predictors, field.forward);
    forward.coarse_vectors = own_coarse_vectors;
    add_search(forward, lights.previous);
    if (layout_.settings.bidirectional) {
      // Two predictors, both reversed: the next frame's vector suits motion that stays in one
      // place, and this frame's suits an object that moves on.
      Pass backward = search(next_frame_, request.backward_predictors, field.backward);
      backward.coarse_vectors = next_ != nullptr ? send(std::span(next_->coarse_vectors)) : kAbsent;
      backward.second_coarse_vectors = own_coarse_vectors;
      backward.coarse_sign = -1;
      add_search(backward, lights.next);
      add_blend(forward, backward);
    }
    add_checks(request.skips, false, field.skip_residuals);
    add_checks(request.pairs, true, field.pair_residuals);
    if (layout_.settings.intra) {
      for (size_t i = 0; i < kIntraSizes.size(); ++i) add_intra(kIntraSizes[i], field.intra[i]);
    }
    return std::move(task_);
  }

 private:
  template <typename Item>
  int send(std::span<const Item> items) {
    if (items.empty()) return kAbsent;
    const int offset = round_up(static_cast<int>(task_.inputs.size()), kAlignment);
    const auto* bytes = reinterpret_cast<const uint8_t*>(items.data());
    task_.inputs.resize(offset);
    task_.inputs.insert(task_.inputs.end(), bytes, bytes + items.size_bytes());
    return offset;
  }

  template <typename Item>
  int reserve(std::span<const Item>& array, int count) {
    array = {reinterpret_cast<const Item*>(task_.results.data() + reserved_),
             static_cast<size_t>(count)};
    return std::exchange(reserved_, reserved_ + round_up(count * sizeof(Item), kAlignment));
  }

  [[nodiscard]] Pass pass_over(int block_size) const {
    const Size grid = layout_.grid(block_size);
    return {.items = layout_.blocks(kMacroblock) * (block_size == kMacroblock ? 1 : 4),
            .size = block_size,
            .columns = grid.width,
            .rows = grid.height,
            .frame = layout_.frame_offset(task_.frame),
            .reference = kAbsent,
            .second_reference = kAbsent,
            .relit = layout_.relit_offset(),
            .counts = kAbsent,
            .vectors = kAbsent,
            .coarse_vectors = kAbsent,
            .second_coarse_vectors = kAbsent,
            .coarse_sign = 1};
  }

  Pass search(int reference, const VectorSets& predictors, Matches& matches) {
    Pass pass = pass_over(layout_.settings.block_size);
    pass.reference = reference;
    pass.counts = send(predictors.counts);
    pass.vectors = send(predictors.vectors);
    pass.found = reserve(matches.motion, layout_.blocks(pass.size));
    pass.residuals = reserve(matches.residuals, layout_.blocks(pass.size));
    return pass;
  }

  /// Whoever turns the penalty off or gives the predictors gets the least distortion in the
  /// windows, whatever the light does.
  void add_search(Pass pass, const Light& light) {
    if (!has_changed(light) || pass.reference == kAbsent || pass.counts != kAbsent ||
        layout_.settings.penalty == Penalty::kNone) {
      task_.passes.emplace_back(kSearchPass, pass);
      return;
    }
    pass.light = light;
    Pass search = pass;
    if (light.weight.scale != 64 || light.weight.offset != 0) {
      Pass copy = pass;
      copy.items = layout_.relit_tiles();
      task_.passes.emplace_back(kRelightPass, copy);
      search.frame = pass.relit;
    }
    task_.passes.emplace_back(kSearchPass, search);
    task_.passes.emplace_back(kSettlePass, pass);
  }

  /// A blend needs both of its frames.
  void refer_to_both(Pass& pass) const {
    pass.reference = next_frame_ != kAbsent ? previous_frame_ : kAbsent;
    pass.second_reference = layout_.frame_offset(task_.frame + 1);
  }

  void add_blend(const Pass& forward, const Pass& backward) {
    Pass pass = pass_over(forward.size);
    refer_to_both(pass);
    pass.found = forward.found;
    pass.second_found = backward.found;
    pass.residuals = reserve(task_.field.blend_residuals, layout_.blocks(pass.size));
    task_.passes.emplace_back(kBlendPass, pass);
  }

  void add_checks(const VectorSets& sets, bool are_pairs, std::span<const uint32_t>& residuals) {
    if (sets.counts.empty()) return;
    Pass pass = pass_over(input_.request.check_block_size);
    pass.items = static_cast<int>(sets.vectors.size()) / (are_pairs ? 2 : 1);
    pass.reference = previous_frame_;
    if (are_pairs) refer_to_both(pass);
    pass.counts = send(sets.counts);
    pass.vectors = send(sets.vectors);
    pass.residuals = reserve(residuals, pass.items);
    task_.passes.emplace_back(kCheckPass, pass);
  }

  void add_intra(int block_size, IntraChoices& choices) {
    Pass pass = pass_over(block_size);
    pass.items = layout_.blocks(block_size);
    pass.found = reserve(choices.modes, pass.items);
    pass.residuals = reserve(choices.residuals, pass.items);
    task_.passes.emplace_back(block_size == kMacroblock ? kLargeIntraPass : kSmallIntraPass, pass);
  }

  const Layout& layout_;
  const Input& input_;
  const Input* next_;
  int previous_frame_ = kAbsent;
  int next_frame_ = kAbsent;
  int reserved_ = 0;
  Task task_;
};

}  // namespace

void validate(const Layout& layout, const Request& request) {
  if (request.check_block_size != kMacroblock && request.check_block_size != kBlock) {
    throw SettingsError("the request's check-block-size is " +
                        std::to_string(request.check_block_size) + ", and must be 16 or 8");
  }
  const int blocks = check_blocks(request);
  validate(layout, request.predictors,
           {"predictor-counts", "predictors", kMaxPredictors, 1, false});
  validate(layout, request.backward_predictors,
           {"backward-predictor-counts", "backward-predictors", kMaxPredictors, 1, true});
  validate(layout, request.skips, {"skip-counts", "skip-vectors", kMaxSkips, blocks, false});
  validate(layout, request.pairs, {"pair-counts", "pair-vectors", kMaxPairs, 2 * blocks, true});
}

Task make_task(const Layout& layout, int64_t frame, const Input& input, const Input* next,
               const Lights& lights, const BlockPool& usual) {
  return TaskBuilder(layout, frame, input, next, usual).build(lights);
}

size_t result_bytes(const Layout& layout, const Request& request) {
  const MotionSettings& settings = layout.settings;
  const size_t arrays = settings.bidirectional ? 5 : 2;
  size_t words = arrays * layout.blocks(settings.block_size) + request.skips.vectors.size() +
                 request.pairs.vectors.size() / 2;
  for (const int size : kIntraSizes) {
    if (settings.intra) words += layout.blocks(size) + divide_up(layout.blocks(size), kAlignment);
  }
  return words * sizeof(uint32_t);
}

}  // namespace cllookahead::motion
