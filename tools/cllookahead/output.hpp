// Where results go. They appear whole or not at all, and replace nothing by surprise.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "gst/lib/common/staged_file.hpp"
#include "tools/cllookahead/options.hpp"

namespace cllookahead::program {

std::string lower_case(const std::string& text);
/// In lower case, with its dot.
std::string ending_of(const std::filesystem::path& path);

/// Under any name or link. "-" is the file that standard input comes from, if any.
bool is_same_file(const std::string& path, const std::string& input);
/// Throws if `path` is the input, or exists without `overwrite`.
void check_output(const std::string& path, const std::string& input, bool overwrite);

/// Makes a folder and its parents, and removes those again that stay empty.
class NewFolders {
 public:
  explicit NewFolders(const std::filesystem::path& folder);
  ~NewFolders();
  NewFolders(const NewFolders&) = delete;
  NewFolders& operator=(const NewFolders&) = delete;

 private:
  std::vector<std::filesystem::path> made_;  ///< The innermost first.
};

class OutputFile {
 public:
  OutputFile(const std::string& path, const std::string& input, bool overwrite);

  /// Where to write it meanwhile.
  [[nodiscard]] std::string staged_path() const { return file_.path(); }
  void write(std::string_view bytes) { file_.write(std::as_bytes(std::span(bytes))); }
  void publish();

 private:
  std::string path_;
  std::string input_;
  bool overwrite_;
  StagedFile file_;
};

/// A verb's text, which goes to the file of -o or else to standard output.
class TextOutput {
 public:
  TextOutput(const CommonOptions& common, const std::string& input);

  [[nodiscard]] bool is_terminal() const;
  /// `result` is the verb's last line.
  void deliver(const std::string& text, const std::string& result);

 private:
  std::string path_;
  std::optional<OutputFile> file_;
};

bool is_standard_output(const std::string& path);

}  // namespace cllookahead::program
