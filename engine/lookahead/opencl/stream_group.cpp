#include "engine/lookahead/opencl/stream_group.hpp"

#include <cstring>
#include <utility>

#include "engine/opencl/luma_stage.hpp"

namespace cllookahead::opencl {
namespace {

BackEndConfig for_all_seats(BackEndConfig config, int seats) {
  config.capacity *= seats;
  config.batch = seats;
  return config;
}

size_t luma_bytes(Size size) { return static_cast<size_t>(LumaStage::stride(size)) * size.height; }

}  // namespace

StreamGroup::StreamGroup(std::string_view program, const BackEndConfig& config,
                         const Resources& resources, int seats)
    : program_(program),
      config_(for_all_seats(config, seats)),
      geometry_(config.size),
      layout_(config_),
      // The first stream may go before the others, so none of its callbacks is kept.
      resources_{.device = resources.device,
                 .on_closing_fault =
                     [this](const std::string& cause) {
                       if (on_closing_fault_) on_closing_fault_(cause);
                     },
                 .timeouts = resources.timeouts,
                 .profile = resources.profile},
      staging_(seats),
      thumbnails_(layout_.frame_slots(), geometry_.blocks()),
      totals_(layout_.cost_slots()) {}

void StreamGroup::open() {
  std::unique_lock lock(mutex_);
  use_session(lock, [&] {
    if (session_) return;
    session_.emplace(resources_, true);
    session_->require_memory(analysis_bytes(config_));
    stages_.emplace(*session_, program_, config_, layout_);
    lumas_ = session_->allocate(config_.batch * luma_bytes(config_.size));
    reserve_staging();
  });
  throw_any_fault();
}

// Pinning in mid-stream would make all streams late.
void StreamGroup::reserve_staging() {
  std::vector<Lease> leases;
  for (size_t frames = 1; frames <= staging_.size(); frames *= 2) {
    // The thumbnails take a byte a block, and the totals about as much.
    for (int kind = 0; kind < 2; ++kind)
      leases.push_back(session_->lease(frames * geometry_.blocks()));
  }
  // One round's results are still being read during the next.
  for (size_t frames = 0; frames < 2 * staging_.size() - 1; frames += Stages::kExportRun) {
    leases.push_back(session_->lease(Stages::kExportRun * geometry_.results.bytes));
  }
}

void StreamGroup::close(const Resources& resources) {
  on_closing_fault_ = resources.on_closing_fault;
  session_.reset();
}

bool StreamGroup::has_failed() const {
  const std::lock_guard lock(mutex_);
  return fault_ != nullptr;
}

void StreamGroup::throw_any_fault() const {
  if (fault_) std::rethrow_exception(fault_);
}

void StreamGroup::use_session(std::unique_lock<std::mutex>& lock,
                              const std::function<void()>& work) {
  changed_.wait(lock, [&] { return !is_session_in_use_; });
  if (fault_) return;
  is_session_in_use_ = true;
  spent_.clear();
  lock.unlock();
  std::exception_ptr fault;
  try {
    work();
  } catch (...) {
    fault = std::current_exception();
    // Other streams may be using its memory, so the session stays. Their frames must be free to go.
    if (session_) session_->stop();
  }
  lock.lock();
  fault_ = std::move(fault);
  is_session_in_use_ = false;
  changed_.notify_all();
}

std::byte* StreamGroup::staging(int seat) {
  if (staging_[seat] != nullptr) return staging_[seat];
  std::exception_ptr refusal;
  std::unique_lock lock(mutex_);
  use_session(lock, [&] {
    try {
      staging_[seat] = session_->pin(luma_bytes(config_.size));
    } catch (const DeviceError&) {
      refusal = std::current_exception();  // The other streams have the memory that they need.
    }
  });
  throw_any_fault();
  if (refusal) std::rethrow_exception(refusal);
  return staging_[seat];
}

void StreamGroup::run(const Request& request) {
  Waiting own{request};
  std::unique_lock lock(mutex_);
  waiting_.push_back(&own);
  changed_.wait(lock, [&] { return own.is_done || !is_session_in_use_; });
  if (!own.is_done) {
    const std::vector<Waiting*> round = std::exchange(waiting_, {});
    use_session(lock, [&] { run_round(round); });
    for (Waiting* waiting : round) waiting->is_done = true;
  }
  throw_any_fault();
  if (!own.results) return;
  lock.unlock();
  std::memcpy(request.results, own.results->host + own.results_start, geometry_.results.bytes);
  lock.lock();
  spent_.push_back(std::move(own.results));
}

void StreamGroup::run_round(const std::vector<Waiting*>& round) {
  std::vector<model::FrameJob> frames;
  std::vector<model::SearchJob> searches;
  std::vector<model::CostJob> costs;
  std::vector<model::ExportJob> exports;
  for (const Waiting* waiting : round) {
    const Request& request = waiting->request;
    if (request.frame_slot) {
      Upload upload = request.luma;
      upload.target = lumas_;
      upload.target_stride = LumaStage::stride(config_.size);
      upload.first_row = frames.size() * upload.rows;
      session_->upload(upload, request.block);
      frames.push_back({*request.frame_slot, static_cast<int>(frames.size())});
    }
    searches.insert(searches.end(), request.searches.begin(), request.searches.end());
    costs.insert(costs.end(), request.costs.begin(), request.costs.end());
    if (request.exported) exports.push_back(*request.exported);
  }

  const Lease thumbnails = frames.empty() ? nullptr : stages_->prepare(frames, lumas_);
  stages_->search(searches);
  const Lease totals = costs.empty() ? nullptr : stages_->choose_modes(costs);
  if (thumbnails) session_->download(*thumbnails, frames.size() * geometry_.blocks());
  const std::vector<Lease> runs =
      exports.empty() ? std::vector<Lease>() : stages_->export_frames(exports, false);
  session_->wait(session_->submit());

  for (const auto [slot, place] : frames) {
    std::memcpy(thumbnails_[slot], thumbnails->host + place * geometry_.blocks(),
                geometry_.blocks());
  }
  if (totals) stages_->add_up(costs, totals, totals_);
  size_t exported = 0;
  for (Waiting* waiting : round) {
    if (!waiting->request.exported) continue;
    waiting->results = runs[exported / Stages::kExportRun];
    waiting->results_start = exported++ % Stages::kExportRun * geometry_.results.bytes;
  }
}

}  // namespace cllookahead::opencl
