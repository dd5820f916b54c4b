#include "engine/opencl/programs.hpp"

#include "engine/opencl/program_cache.hpp"

namespace cllookahead::opencl {

const cl::Program& Programs::get(std::string_view source) {
  Entry& entry = entry_for(source);
  const std::lock_guard lock(entry.building);
  if (!entry.is_built) {
    entry.program = build_program(context_, device_, std::string(source), options_);
    entry.is_built = true;
  }
  return entry.program;
}

bool Programs::is_at_hand(std::string_view source) {
  return entry_for(source).is_built || is_cached(device_, std::string(source), options_);
}

Programs::Entry& Programs::entry_for(std::string_view source) {
  const std::lock_guard lock(mutex_);
  return entries_[source.data()];
}

}  // namespace cllookahead::opencl
