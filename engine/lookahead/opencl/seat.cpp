#include "engine/lookahead/opencl/seat.hpp"

#include <algorithm>
#include <mutex>
#include <vector>

namespace cllookahead::opencl {
namespace {

/// Larger groups would save few calls, and overlap less of their uploads and kernels.
constexpr size_t kMaxSeats = 32;
/// Seats may stay empty, so a group takes no more of the device's memory than this part.
constexpr size_t kMemoryShare = 32;

/// Streams can share a group if all this is equal.
struct GroupKind {
  const SharedDevice* device;
  Size size;
  AnalysisSettings settings;
  Timeouts timeouts;
  const Profile* profile;

  bool operator==(const GroupKind&) const = default;
};

struct ListedGroup {
  GroupKind kind;
  std::shared_ptr<StreamGroup> group;
  std::vector<bool> taken;
};

struct GroupList {
  /// Never destroyed, as streams may run while the process exits.
  static GroupList& get() {
    static auto* const instance = new GroupList;
    return *instance;
  }

  std::mutex mutex;
  std::vector<ListedGroup> groups;
};

size_t seats_of_new_group(size_t streams, const BackEndConfig& config, const SharedDevice& device) {
  const size_t seat_bytes = analysis_bytes(config) + held_frame_bytes(config);
  const size_t affordable = device.memory_bytes() / kMemoryShare / seat_bytes;
  return std::clamp<size_t>(affordable, 1, std::min(3 * streams + 1, kMaxSeats));
}

}  // namespace

Seat::Seat(std::string_view program, const BackEndConfig& config, const Resources& resources)
    : resources_(resources) {
  const GroupKind kind{resources.device.get(), config.size, config.settings, resources.timeouts,
                       resources.profile};
  auto& [mutex, groups] = GroupList::get();
  const std::lock_guard lock(mutex);
  size_t streams = 0;
  auto listed = groups.begin();
  for (; listed != groups.end(); ++listed) {
    if (listed->kind != kind || listed->group->has_failed()) continue;
    if (std::ranges::count(listed->taken, false) > 0) break;
    streams += listed->taken.size();
  }
  if (listed == groups.end()) {
    const size_t seats = seats_of_new_group(streams, config, *resources.device);
    listed = groups.insert(listed,
                           {kind, std::make_shared<StreamGroup>(program, config, resources, seats),
                            std::vector<bool>(seats)});
  }
  group_ = listed->group;
  seats_ = static_cast<int>(listed->taken.size());
  while (listed->taken[number_]) ++number_;
  listed->taken[number_] = true;
}

Seat::~Seat() {
  {
    auto& [mutex, groups] = GroupList::get();
    const std::lock_guard lock(mutex);
    const auto listed = std::ranges::find(groups, group_, &ListedGroup::group);
    listed->taken[number_] = false;
    if (std::ranges::count(listed->taken, true) > 0) return;
    groups.erase(listed);
  }
  group_->close(resources_);
}

}  // namespace cllookahead::opencl
