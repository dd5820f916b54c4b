// A text file that only ever holds whole lines.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "gst/lib/common/errors.hpp"

namespace cllookahead {

/// The open descriptor that `path` leads to, as /dev/stdout and /dev/fd/3 do.
std::optional<int> descriptor_at(const std::string& path);

/// Nothing is buffered, so a reader can follow the file and a crash loses nothing. Failures throw
/// ElementError.
class LineFile {
 public:
  /// Empties the file, unless `path` leads to an open descriptor.
  explicit LineFile(const std::string& path);
  ~LineFile();
  LineFile(const LineFile&) = delete;
  LineFile& operator=(const LineFile&) = delete;

  /// Writes all of `lines` or, where the file can be shortened again, none of it.
  void append(std::string_view lines);

 private:
  [[noreturn]] void fail(GstResourceError code, const std::string& action, int error,
                         Origin origin = Origin::current()) const;

  std::string path_;
  int fd_;
};

}  // namespace cllookahead
