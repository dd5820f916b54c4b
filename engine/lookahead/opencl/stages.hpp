// The analysis on the device: its buffers, and the launches that make up each stage.
#pragma once

#include <array>
#include <vector>

#include "engine/lookahead/geometry.hpp"
#include "engine/lookahead/slot_table.hpp"
#include "engine/opencl/device_session.hpp"

namespace cllookahead::opencl {

/// Each call only enqueues. Its job tables are added to `in_use`, and what it returns will have its
/// results.
class Stages {
 public:
  /// Frames whose results come back in one staging buffer.
  static constexpr size_t kExportRun = 8;

  Stages(DeviceSession& session, std::string_view program, const BackEndConfig& config,
         const SlotTable& slots);

  /// Returns a thumbnail a job.
  Lease prepare(const std::vector<model::FrameJob>& jobs, Buffer staged,
                std::vector<Lease>& in_use);
  void search(const std::vector<model::SearchJob>& jobs, std::vector<Lease>& in_use);
  /// Returns the totals of each job.
  Lease choose_modes(const std::vector<model::CostJob>& jobs, std::vector<Lease>& in_use);
  void propagate(const std::vector<std::vector<model::PropagateJob>>& waves, int window,
                 std::vector<Lease>& in_use);
  std::vector<Lease> export_frames(const std::vector<model::ExportJob>& jobs,
                                   std::vector<Lease>& in_use);

 private:
  /// These leave in the first of the fields what level 0 starts from, and return the fades.
  Buffer search_coarsely(Buffer jobs, size_t count);
  Buffer follow_steps(Buffer jobs, size_t count);
  void search_finely(Buffer jobs, size_t count, Buffer fades, bool sampled);
  Buffer choose_fades(Buffer jobs, size_t count);

  DeviceSession& session_;
  const AnalysisSettings settings_;
  const Tuning tuning_;
  const Geometry geometry_;
  const int frame_slots_;
  const size_t search_run_;  ///< Searches that the fields have room for.

  Buffer frames_;
  Buffer stats_;
  Buffer moments_;
  Buffer matches_;
  Buffer sampled_matches_;
  Buffer choices_;
  Buffer received_;
  Buffer fades_;
  std::array<Buffer, 2> fields_;  ///< A pass reads one and writes the other.

  Kernel halve_;
  Kernel pad_;
  Kernel shrink_;
  Kernel summarize_;
  Kernel intra_;
  Kernel scan_;
  Kernel follow_;
  Kernel choose_fade_;
  Kernel refine_;
  Kernel refine_finely_;
  Kernel score_;
  Kernel price_;
  Kernel choose_modes_;
  Kernel sum_costs_;
  Kernel sum_sample_;
  Kernel propagate_;
  Kernel export_blocks_;
};

}  // namespace cllookahead::opencl
