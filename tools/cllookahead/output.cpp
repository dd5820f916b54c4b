#include "tools/cllookahead/output.hpp"

#include <unistd.h>

#include "tools/cllookahead/console.hpp"

namespace cllookahead::program {

namespace fs = std::filesystem;

namespace {

const std::string& checked(const std::string& path, const std::string& input, bool overwrite) {
  check_output(path, input, overwrite);
  return path;
}

}  // namespace

std::string lower_case(const std::string& text) {
  return StringPtr(g_ascii_strdown(text.c_str(), -1)).get();
}

std::string ending_of(const fs::path& path) { return lower_case(path.extension()); }

bool is_same_file(const std::string& path, const std::string& input) {
  std::error_code absent;
  return fs::equivalent(path, input == "-" ? "/dev/stdin" : input, absent);
}

void check_output(const std::string& path, const std::string& input, bool overwrite) {
  if (is_same_file(path, input)) {
    throw std::runtime_error("The output " + shown(path) +
                             " is the input, which is never replaced.");
  }
  std::error_code absent;
  if (!overwrite && fs::exists(fs::symlink_status(path, absent))) {
    throw std::runtime_error("The output " + shown(path) +
                             " exists. Add --overwrite to replace it.");
  }
}

NewFolders::NewFolders(const fs::path& folder) {
  std::error_code error;
  for (fs::path each = folder; !each.empty() && !fs::exists(each, error);
       each = each.parent_path()) {
    made_.push_back(each);
  }
  if (!made_.empty()) fs::create_directories(folder, error);
  if (error) throw std::system_error(error, "Could not create the folder " + shown(folder));
}

NewFolders::~NewFolders() {
  for (const fs::path& folder : made_) rmdir(folder.c_str());
}

OutputFile::OutputFile(const std::string& path, const std::string& input, bool overwrite)
    : path_(path), input_(input), overwrite_(overwrite), file_(checked(path, input, overwrite)) {}

void OutputFile::publish() {
  throw_if_interrupted();
  // Hours may have passed since the first check.
  check_output(path_, input_, overwrite_);
  file_.publish();
}

bool is_standard_output(const std::string& path) {
  return path.empty() || path == "-" || path == "/dev/stdout";
}

TextOutput::TextOutput(const CommonOptions& common, const std::string& input)
    : path_(common.output) {
  if (!is_standard_output(path_)) file_.emplace(path_, input, common.overwrite);
}

bool TextOutput::is_terminal() const { return !file_ && prints_to_terminal(); }

void TextOutput::deliver(const std::string& text, const std::string& result) {
  if (file_) {
    file_->write(text);
    file_->publish();
    print("Wrote " + shown(path_) + ". " + result + "\n");
  } else {
    print(text);
    note(result);
  }
}

}  // namespace cllookahead::program
