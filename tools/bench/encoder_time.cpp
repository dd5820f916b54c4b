// Runs a launch line, then prints "NAME SECONDS" for each of the named encoders: the CPU time of
// the thread that feeds it. That is the encoder's own if it has a queue before it and no more
// threads.
#include <cstdio>
#include <ctime>
#include <map>

#include "tools/common/pipeline.hpp"

namespace {

double thread_seconds() {
  timespec used{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  return static_cast<double>(GST_TIMESPEC_TO_TIME(used)) / GST_SECOND;
}

}  // namespace

int main(int argc, char** argv) try {
  gst_init(&argc, &argv);
  if (argc < 2) throw std::runtime_error("usage: encoder-time LAUNCH-LINE [ENCODER-NAME...]");
  std::map<std::string, double> seconds;
  cllookahead::bench::Pipeline pipeline(argv[1]);
  for (int i = 2; i < argc; ++i) {
    pipeline.on_buffer(argv[i], "src", [&time = seconds[argv[i]]] { time = thread_seconds(); });
  }
  pipeline.play();
  pipeline.wait_for_end();
  for (const auto& [name, time] : seconds) std::printf("%s %.4f\n", name.c_str(), time);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
