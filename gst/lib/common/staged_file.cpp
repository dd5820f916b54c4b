#include "gst/lib/common/staged_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "gst/lib/common/errors.hpp"

namespace cllookahead {

namespace fs = std::filesystem;

namespace {

/// The destination's own name may be too long to add to.
std::string hidden_name_beside(const fs::path& destination) {
  const StringPtr id(g_uuid_string_random());
  return destination.parent_path() / (std::string(".cllookahead-") + id.get());
}

bool move_file(const fs::path& from, const fs::path& to) {
  return rename(from.c_str(), to.c_str()) == 0;
}

}  // namespace

StagedFile::StagedFile(const std::string& destination) : destination_(destination) {
  struct stat old {};
  const bool replaces = stat(destination.c_str(), &old) == 0;
  if (replaces && !S_ISREG(old.st_mode)) {
    throw ElementError(GST_RESOURCE_ERROR_OPEN_WRITE,
                       "Could not replace \"" + destination + "\": it is not a regular file.");
  }
  int descriptor = -1;
  if (replaces || errno == ENOENT) {
    destination_ = replaces ? fs::canonical(destination_) : fs::absolute(destination_);
    descriptor = open(destination_.parent_path().c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0666);
    if (descriptor < 0) {
      hidden_ = hidden_name_beside(destination_);
      descriptor = open(hidden_.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0666);
    }
  }
  if (descriptor >= 0) file_.reset(fdopen(descriptor, "w+"));
  if (!file_) {
    const char* reason = g_strerror(errno);
    throw ElementError(GST_RESOURCE_ERROR_OPEN_WRITE,
                       "Could not create \"" + destination + "\": " + reason);
  }
  // The owner's right to write stays until the end, for `path`.
  if (replaces) fchmod(descriptor, (old.st_mode & ACCESSPERMS) | S_IRUSR | S_IWUSR);
}

StagedFile::~StagedFile() {
  if (!hidden_.empty()) unlink(hidden_.c_str());
}

void StagedFile::write(std::span<const std::byte> bytes) {
  check(fwrite(bytes.data(), 1, bytes.size(), file_.get()) == bytes.size());
}

void StagedFile::rewind() { check(fseek(file_.get(), 0, SEEK_SET) == 0); }

void StagedFile::read(std::span<std::byte> bytes) {
  check(fread(bytes.data(), 1, bytes.size(), file_.get()) == bytes.size());
}

std::string StagedFile::path() const {
  return "/proc/self/fd/" + std::to_string(fileno(file_.get()));
}

void StagedFile::check(bool succeeded) const {
  if (succeeded) return;
  const int error = errno;
  throw ElementError(error == ENOSPC ? GST_RESOURCE_ERROR_NO_SPACE_LEFT : GST_RESOURCE_ERROR_WRITE,
                     "Could not write \"" + destination_.string() + "\": " + g_strerror(error));
}

void StagedFile::settle() {
  const int descriptor = fileno(file_.get());
  check(fflush(file_.get()) == 0 && fsync(descriptor) == 0);
  struct stat old {};
  if (stat(destination_.c_str(), &old) == 0) fchmod(descriptor, old.st_mode & ACCESSPERMS);
  if (!hidden_.empty()) return;
  // A link cannot replace a file.
  hidden_ = hidden_name_beside(destination_);
  check(linkat(AT_FDCWD, path().c_str(), AT_FDCWD, hidden_.c_str(), AT_SYMLINK_FOLLOW) == 0);
}

void StagedFile::publish() {
  settle();
  check(move_file(hidden_, destination_));
}

void publish(StagedFile& first, StagedFile& second) {
  first.settle();
  second.settle();
  // No call renames two files. With the second out of the way meanwhile, not even a crash leaves
  // an old file beside a new one.
  const std::string old_first = hidden_name_beside(first.destination_);
  const std::string old_second = hidden_name_beside(second.destination_);
  const bool had_second = move_file(second.destination_, old_second);
  second.check(had_second || errno == ENOENT);
  const bool had_first = move_file(first.destination_, old_first);
  const bool placed_first =
      (had_first || errno == ENOENT) && move_file(first.hidden_, first.destination_);
  if (placed_first && move_file(second.hidden_, second.destination_)) {
    unlink(old_first.c_str());
    unlink(old_second.c_str());
    return;
  }

  const int error = errno;
  if (placed_first) unlink(first.destination_.c_str());
  if (had_first) move_file(old_first, first.destination_);
  if (had_second) move_file(old_second, second.destination_);
  errno = error;
  (placed_first ? second : first).check(false);
}

}  // namespace cllookahead
