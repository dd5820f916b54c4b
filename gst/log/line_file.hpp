// A text file that only ever holds whole lines.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <string>
#include <string_view>
#include <tuple>

#include "gst/lib/common/errors.hpp"

namespace cllookahead {

/// Nothing is buffered, so a reader can follow the file and a crash loses nothing. Failures throw
/// ElementError.
class LineFile {
 public:
  explicit LineFile(const std::string& path)
      : path_(path), fd_(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666)) {
    if (fd_ < 0) fail(GST_RESOURCE_ERROR_OPEN_WRITE, "open", errno);
  }
  ~LineFile() { close(fd_); }
  LineFile(const LineFile&) = delete;
  LineFile& operator=(const LineFile&) = delete;

  /// Writes all of `lines` or, where the file can be shortened again, none of it.
  void append(std::string_view lines) {
    for (std::string_view rest = lines; !rest.empty();) {
      const ssize_t written = write(fd_, rest.data(), rest.size());
      if (written >= 0) {
        rest.remove_prefix(written);
      } else if (const int error = errno; error != EINTR) {
        std::ignore = ftruncate(fd_, length_);
        lseek(fd_, length_, SEEK_SET);
        fail(error == ENOSPC ? GST_RESOURCE_ERROR_NO_SPACE_LEFT : GST_RESOURCE_ERROR_WRITE,
             "write to", error);
      }
    }
    length_ += std::ssize(lines);
  }

 private:
  [[noreturn]] void fail(GstResourceError code, const std::string& action, int error,
                         Origin origin = Origin::current()) const {
    throw ElementError(code, "Could not " + action + " \"" + path_ + "\": " + g_strerror(error),
                       origin);
  }

  std::string path_;
  int fd_;
  off_t length_ = 0;
};

}  // namespace cllookahead
