// Gets what a cllookaheadlog writes, with no file on disk.
#pragma once

#include <future>
#include <map>
#include <string>
#include <vector>

#include "gst/lib/common/pointers.hpp"

namespace cllookahead::program {

/// Declare it before the pipeline, so that the element closes its end of the pipe first.
class LogText {
 public:
  LogText();

  /// Sets the element's `location` and `format`.
  void attach(GObject* log, const std::string& format) const;
  /// Once the element has stopped.
  std::string take();

 private:
  std::future<std::string> text_;
  Owned<FILE, fclose> input_;  ///< Closed before `text_` is awaited.
};

/// The rows of the log's CSV, whose cells need no quoting, by the names of the columns.
using CsvRow = std::map<std::string, std::string>;
std::vector<CsvRow> csv_rows(const std::string& text);

}  // namespace cllookahead::program
