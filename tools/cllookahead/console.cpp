#include "tools/cllookahead/console.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <csignal>
#include <cstdio>
#include <system_error>
#include <utility>

#include "gst/lib/common/text.hpp"

namespace cllookahead::program {
namespace {

std::atomic<int> last_signal = 0;

bool shows_progress() { return isatty(STDERR_FILENO) != 0; }

void erase_progress() {
  if (shows_progress()) fputs("\r\033[K", stderr);
}

}  // namespace

void catch_signals() {
  // Without SA_RESTART, the signal also ends a wait for a pipe.
  struct sigaction action {};
  action.sa_handler = [](int number) { last_signal = number; };
  action.sa_flags = SA_RESETHAND;
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction old {};
    sigaction(number, nullptr, &old);
    const bool is_under_nohup = number == SIGHUP && old.sa_handler == SIG_IGN;
    if (!is_under_nohup) sigaction(number, &action, nullptr);
  }
  // A limit on the size of files then shows as a failed write.
  signal(SIGXFSZ, SIG_IGN);
}

int caught_signal() { return last_signal; }

void throw_if_interrupted() {
  if (caught_signal() != 0) throw Interrupted();
}

std::string shown(const std::string& name) {
  std::string text = StringPtr(g_utf8_make_valid(name.c_str(), -1)).get();
  const auto is_control = [](char each) { return g_ascii_iscntrl(each); };
  std::ranges::replace_if(text, is_control, '?');
  return '"' + text + '"';
}

std::string size_text(double bytes) { return StringPtr(g_format_size(std::llround(bytes))).get(); }

std::string clock_text(double seconds) {
  const long whole = std::lround(seconds);
  return format_text("%ld:%02ld:%02ld", whole / 3600, whole / 60 % 60, whole % 60);
}

std::string counted(int64_t count, const std::string& noun) {
  return std::to_string(count) + " " + noun + (count == 1 ? "" : "s");
}

void note(const std::string& text) {
  erase_progress();
  fprintf(stderr, "%s\n", text.c_str());
}

void print(const std::string& text) {
  if (fwrite(text.data(), 1, text.size(), stdout) != text.size() || fflush(stdout) != 0) {
    throw std::system_error(errno, std::generic_category(), "Could not write to standard output");
  }
}

bool prints_to_terminal() { return isatty(STDOUT_FILENO) != 0; }

Progress::~Progress() { erase_progress(); }

void Progress::update(int64_t frames, std::optional<double> done) {
  const Clock::time_point now = Clock::now();
  const bool knows_end = done > 0;
  const bool is_due = std::exchange(knows_end_, knows_end) != knows_end || now >= next_;
  if (!is_due || !shows_progress()) return;
  next_ = now + std::chrono::milliseconds(200);

  const double seconds = std::chrono::duration<double>(now - start_).count();
  std::string line = format_text("%s: %s, %.0f a second", task_.c_str(),
                                 counted(frames, "frame").c_str(), frames / seconds);
  if (knows_end) {
    const std::string left = clock_text(seconds / *done - seconds);
    line += format_text(", %.0f%%, %s left", 100 * *done, left.c_str());
  }
  // A line that wraps could not be erased.
  winsize window{};
  ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
  fprintf(stderr, "\r%.*s\033[K", window.ws_col > 0 ? window.ws_col - 1 : 79, line.c_str());
}

}  // namespace cllookahead::program
