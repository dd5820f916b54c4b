// The analysis on the device: its buffers, and the launches that make up each stage.
#pragma once

#include <vector>

#include "engine/lookahead/geometry.hpp"
#include "engine/lookahead/slot_table.hpp"
#include "engine/opencl/device_session.hpp"

namespace cllookahead::opencl {

/// Each call only enqueues. A returned lease has the results once the device has run the commands.
/// A launch costs the host about 6 us, which limits the streams on a GPU, so there are few.
class Stages {
 public:
  /// Frames whose results come back in one staging buffer.
  static constexpr size_t kExportRun = 8;

  Stages(DeviceSession& session, std::string_view program, const BackEndConfig& config,
         const SlotTable& slots);

  /// Returns a thumbnail a job.
  Lease prepare(const std::vector<model::FrameJob>& jobs, Buffer staged);
  void search(const std::vector<model::SearchJob>& jobs);
  /// Returns the totals of each work-group, for `add_up`.
  Lease choose_modes(const std::vector<model::CostJob>& jobs);
  void add_up(const std::vector<model::CostJob>& jobs, const Lease& groups,
              std::span<Totals> by_slot) const;
  void propagate(const FinalizationJobs& finalization, int window);
  std::vector<Lease> export_frames(const std::vector<model::ExportJob>& jobs, bool has_waves);

 private:
  // Kernels that hold tiles need many registers, and small groups pack better around those. Kernels
  // with one group a job take the most that their local memory is sized for.
  static constexpr size_t kTileGroup = 64;
  static constexpr size_t kLightGroup = 128;
  static constexpr size_t kWholeJobGroup = 256;

  Kernel kernel(const char* name, size_t group, const char* stage) {
    return session_.kernel(program_, name, group, stage);
  }
  /// Both write level 0's starting vectors to `starts_`, and return the fade weights or null.
  Buffer search_coarsely(Table jobs, size_t count);
  Buffer start_from_chains(Table jobs, size_t count);
  void search_finely(Table jobs, size_t count, Buffer fades, bool sampled);
  [[nodiscard]] const model::CoarsePass& finest_pass() const { return *std::rbegin(passes_.all); }
  [[nodiscard]] size_t groups_of_totals(bool sampled) const;

  DeviceSession& session_;
  const std::string_view program_;
  const AnalysisSettings settings_;
  const FixedPointSettings fixed_point_;
  const Geometry geometry_;
  const int frame_slots_;
  const size_t search_run_;  ///< Searches that the fields have room for.
  const model::CoarsePasses passes_;

  Buffer frames_;
  Buffer stats_;
  Buffer moments_;
  Buffer matches_;
  Buffer sampled_matches_;
  Buffer choices_;
  Buffer propagate_in_;
  Buffer fades_;
  Buffer starts_;  ///< The vectors of the scan and of the coarse passes, or else the chained ones.
  Buffer fine_;    ///< Those of level 0, and before them the scan's with a fade weight.

  Kernel halve_ = kernel("halve", kTileGroup, "pyramid");
  Kernel shrink_ = kernel("shrink", kWholeJobGroup, "pyramid");
  Kernel intra_ = kernel("intra", kTileGroup, "intra");
  Kernel scan_ = kernel("scan", kTileGroup, "coarse search");
  Kernel chain_vectors_ = kernel("chain_vectors", kLightGroup, "coarse search");
  Kernel choose_fade_ = kernel("choose_fade", kWholeJobGroup, "coarse search");
  Kernel refine_ = kernel("refine", kTileGroup, "coarse search");
  Kernel refine_small_levels_ = kernel("refine_small_levels", kWholeJobGroup, "coarse search");
  Kernel refine_finely_ = kernel("refine_finely", kTileGroup, "fine search");
  Kernel score_ = kernel("score", kTileGroup, "fine search");
  Kernel choose_modes_ = kernel("choose_modes", kTileGroup, "modes");
  Kernel start_propagation_ = kernel("start_propagation", kLightGroup, "propagate");
  Kernel propagate_ = kernel("propagate", kLightGroup, "propagate");
  Kernel export_blocks_ = kernel("export_blocks", kLightGroup, "export");
};

}  // namespace cllookahead::opencl
