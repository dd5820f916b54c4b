#include "gst/log/line_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <tuple>

namespace cllookahead {
namespace {

/// Opening a descriptor's file anew would empty it, and write over what others add.
int open_for_lines(const std::string& path) {
  const std::optional<int> descriptor = descriptor_at(path);
  struct stat status {};
  if (descriptor && fstat(*descriptor, &status) == 0 && S_ISREG(status.st_mode))
    return fcntl(*descriptor, F_DUPFD_CLOEXEC, 0);
  return open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
}

}  // namespace

std::optional<int> descriptor_at(const std::string& path) {
  constexpr int kMaxLinks = 40;
  std::filesystem::path link = path;
  std::error_code error;
  for (int links = 0; links < kMaxLinks && is_symlink(link, error); ++links) {
    if (equivalent(link.parent_path(), "/proc/self/fd", error)) return std::stoi(link.filename());
    link = link.parent_path() / read_symlink(link, error);
  }
  return std::nullopt;
}

LineFile::LineFile(const std::string& path) : path_(path), fd_(open_for_lines(path)) {
  if (fd_ < 0) fail(GST_RESOURCE_ERROR_OPEN_WRITE, "open", errno);
}

LineFile::~LineFile() { close(fd_); }

void LineFile::append(std::string_view lines) {
  for (std::string_view rest = lines; !rest.empty();) {
    const ssize_t written = write(fd_, rest.data(), rest.size());
    if (written >= 0) {
      rest.remove_prefix(written);
    } else if (const int error = errno; error != EINTR) {
      const off_t partial = std::ssize(lines) - std::ssize(rest);
      if (partial > 0) std::ignore = ftruncate(fd_, lseek(fd_, -partial, SEEK_CUR));
      fail(error == ENOSPC ? GST_RESOURCE_ERROR_NO_SPACE_LEFT : GST_RESOURCE_ERROR_WRITE,
           "write to", error);
    }
  }
}

void LineFile::fail(GstResourceError code, const std::string& action, int error,
                    Origin origin) const {
  throw ElementError(code, "Could not " + action + " \"" + path_ + "\": " + g_strerror(error),
                     origin);
}

}  // namespace cllookahead
