// Files that appear whole or not at all.
#pragma once

#include <cstdio>
#include <filesystem>
#include <span>
#include <string>

#include "gst/lib/common/pointers.hpp"

namespace cllookahead {

/// A file in its destination's folder that has no name until it is published, so that not even a
/// killed process leaves it behind. Where the file system cannot do that, as on NFS or FAT, it has
/// a hidden name until it is published or destroyed. Failures throw ElementError.
class StagedFile {
 public:
  /// The destination must be a regular file, a link to one, or absent. It keeps its mode.
  explicit StagedFile(const std::string& destination);
  ~StagedFile();
  StagedFile(const StagedFile&) = delete;
  StagedFile& operator=(const StagedFile&) = delete;

  void write(std::span<const std::byte> bytes);
  /// Turns from writing to reading, from the start.
  void rewind();
  void read(std::span<std::byte> bytes);
  /// For code in this process that opens the file itself, instead of calling `write`.
  [[nodiscard]] std::string path() const;

  /// Puts the file in its destination's place.
  void publish();
  /// Puts both in their destinations' place, or leaves both destinations as they were.
  friend void publish(StagedFile& first, StagedFile& second);

 private:
  void check(bool succeeded) const;
  /// Puts the data on the disk, under the hidden name.
  void settle();

  std::filesystem::path destination_;
  std::string hidden_;  ///< Empty while the file has no name.
  Owned<FILE, fclose> file_;
};

}  // namespace cllookahead
