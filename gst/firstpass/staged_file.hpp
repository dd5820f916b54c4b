// Files that appear whole or not at all.
#pragma once

#include <cstdio>
#include <filesystem>
#include <span>
#include <string>

#include "gst/lib/common/pointers.hpp"

namespace cllookahead {

/// Written under a temporary name beside its destination, and removed unless it is published.
/// Failures throw ElementError.
class StagedFile {
 public:
  /// The destination must be a regular file, a link to one, or absent.
  explicit StagedFile(const std::string& destination);
  ~StagedFile();
  StagedFile(const StagedFile&) = delete;
  StagedFile& operator=(const StagedFile&) = delete;

  void write(std::span<const std::byte> bytes);
  /// Turns from writing to reading, from the start.
  void rewind();
  void read(std::span<std::byte> bytes);

  /// Puts both in their destinations' place, or leaves both destinations as they were.
  friend void publish(StagedFile& first, StagedFile& second);

 private:
  void check(bool succeeded) const;
  void sync();

  std::filesystem::path destination_;
  std::string temporary_;
  Owned<FILE, fclose> file_;
};

}  // namespace cllookahead
