#include "gst/firstpass/staged_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>

#include "gst/lib/common/errors.hpp"

namespace cllookahead {

namespace fs = std::filesystem;

StagedFile::StagedFile(const std::string& destination) : destination_(destination) {
  std::error_code absent;
  if (fs::exists(destination_, absent)) {
    if (!fs::is_regular_file(destination_)) {
      throw ElementError(GST_RESOURCE_ERROR_OPEN_WRITE,
                         "Could not replace \"" + destination + "\": it is not a regular file.");
    }
    destination_ = fs::canonical(destination_);
  }
  temporary_ = destination_.string() + ".XXXXXX";
  const int descriptor = g_mkstemp_full(temporary_.data(), O_RDWR | O_CLOEXEC, 0666);
  if (descriptor >= 0) file_.reset(fdopen(descriptor, "w+"));
  if (!file_) {
    const char* reason = g_strerror(errno);
    throw ElementError(GST_RESOURCE_ERROR_OPEN_WRITE,
                       "Could not create \"" + destination + "\": " + reason);
  }
}

StagedFile::~StagedFile() { unlink(temporary_.c_str()); }

void StagedFile::write(std::span<const std::byte> bytes) {
  check(fwrite(bytes.data(), 1, bytes.size(), file_.get()) == bytes.size());
}

void StagedFile::rewind() { check(fseek(file_.get(), 0, SEEK_SET) == 0); }

void StagedFile::read(std::span<std::byte> bytes) {
  check(fread(bytes.data(), 1, bytes.size(), file_.get()) == bytes.size());
}

void StagedFile::check(bool succeeded) const {
  if (succeeded) return;
  const int error = errno;
  throw ElementError(error == ENOSPC ? GST_RESOURCE_ERROR_NO_SPACE_LEFT : GST_RESOURCE_ERROR_WRITE,
                     "Could not write \"" + destination_.string() + "\": " + g_strerror(error));
}

void StagedFile::sync() { check(fflush(file_.get()) == 0 && fsync(fileno(file_.get())) == 0); }

void publish(StagedFile& first, StagedFile& second) {
  first.sync();
  second.sync();
  const auto move = [](const fs::path& from, const fs::path& to) {
    return rename(from.c_str(), to.c_str()) == 0;
  };
  // No call renames two files. With the second out of the way meanwhile, not even a crash leaves
  // an old file beside a new one.
  const StagedFile old_first(first.destination_);
  const StagedFile old_second(second.destination_);
  const bool had_second = move(second.destination_, old_second.temporary_);
  second.check(had_second || errno == ENOENT);
  const bool had_first = move(first.destination_, old_first.temporary_);
  const bool placed_first =
      (had_first || errno == ENOENT) && move(first.temporary_, first.destination_);
  if (placed_first && move(second.temporary_, second.destination_)) return;

  const int error = errno;
  if (placed_first) unlink(first.destination_.c_str());
  if (had_first) move(old_first.temporary_, first.destination_);
  if (had_second) move(old_second.temporary_, second.destination_);
  errno = error;
  (placed_first ? second : first).check(false);
}

}  // namespace cllookahead
