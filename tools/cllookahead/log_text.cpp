#include "tools/cllookahead/log_text.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <fstream>
#include <sstream>
#include <system_error>

namespace cllookahead::program {
namespace {

std::string path_of(int descriptor) { return "/proc/self/fd/" + std::to_string(descriptor); }

}  // namespace

LogText::LogText() {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) throw std::system_error(errno, std::generic_category());
  input_.reset(fdopen(ends[1], "w"));
  std::ifstream output(path_of(ends[0]));
  close(ends[0]);
  text_ = std::async(std::launch::async, [output = std::move(output)] {
    std::ostringstream text;
    text << output.rdbuf();
    return text.str();
  });
}

void LogText::attach(GObject* log, const std::string& format) const {
  g_object_set(log, "location", path_of(fileno(input_.get())).c_str(), nullptr);
  gst_util_set_object_arg(log, "format", format.c_str());
}

std::string LogText::take() {
  input_.reset();
  return text_.get();
}

std::vector<CsvRow> csv_rows(const std::string& text) {
  using Cells = Owned<gchar*, g_strfreev>;
  std::istringstream lines(text);
  std::string line;
  std::getline(lines, line);
  const Cells names(g_strsplit(line.c_str(), ",", -1));
  std::vector<CsvRow> rows;
  while (std::getline(lines, line)) {
    const Cells cells(g_strsplit(line.c_str(), ",", -1));
    CsvRow& row = rows.emplace_back();
    for (size_t i = 0; names.get()[i] != nullptr && cells.get()[i] != nullptr; ++i) {
      row[names.get()[i]] = cells.get()[i];
    }
  }
  return rows;
}

}  // namespace cllookahead::program
