// Finds a stream its group.
#pragma once

#include <memory>
#include <string_view>

#include "engine/lookahead/opencl/stream_group.hpp"

namespace cllookahead::opencl {

/// A place in a group of the device that suits the stream. If all are full it starts one, with room
/// for three times as many streams as they have.
class Seat {
 public:
  Seat(std::string_view program, const BackEndConfig& config, const Resources& resources);
  ~Seat();
  Seat(const Seat&) = delete;
  Seat& operator=(const Seat&) = delete;

  [[nodiscard]] StreamGroup& group() const { return *group_; }
  [[nodiscard]] int number() const { return number_; }
  [[nodiscard]] int seats() const { return seats_; }

 private:
  const Resources resources_;
  std::shared_ptr<StreamGroup> group_;
  int number_ = 0;
  int seats_ = 0;
};

}  // namespace cllookahead::opencl
