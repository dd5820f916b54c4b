// One line of CSV. Cells are numbers and fixed words, so none needs quoting.
#pragma once

#include <gst/gst.h>

#include <array>
#include <charconv>
#include <concepts>
#include <string>

#include "engine/plan/frame_plan.hpp"

namespace cllookahead {

/// Clock times that may be GST_CLOCK_TIME_NONE, by the unit to write them in.
struct Nanoseconds {
  GstClockTime time;
};
struct Seconds {
  GstClockTime time;
};

class CsvLine {
 public:
  CsvLine& operator<<(const char* word) {
    text_.append(word).push_back(',');
    return *this;
  }
  CsvLine& operator<<(const std::string& word) { return *this << word.c_str(); }
  CsvLine& operator<<(std::integral auto number) { return *this << std::to_string(number); }
  CsvLine& operator<<(double number) {
    std::array<char, 32> digits{};
    std::to_chars(digits.data(), &digits.back(), number);
    return *this << digits.data();
  }
  CsvLine& operator<<(Nanoseconds cell) {
    return GST_CLOCK_TIME_IS_VALID(cell.time) ? *this << cell.time : *this << "";
  }
  CsvLine& operator<<(Seconds cell) {
    return GST_CLOCK_TIME_IS_VALID(cell.time) ? *this << seconds_of(cell.time) : *this << "";
  }

  [[nodiscard]] std::string str() const { return text_.substr(0, text_.size() - 1) + '\n'; }

 private:
  std::string text_;
};

}  // namespace cllookahead
