// What the tests on the faulty device share.
#pragma once

#include "tests/faults/layer.hpp"
#include "tests/pipelines/pipeline.hpp"

namespace cllookahead::test {

inline std::string device_name(GstElement* element) {
  gchar* name = nullptr;
  g_object_get(element, "device-name", &name, nullptr);
  return name != nullptr ? StringPtr(name).get() : "";
}

/// The outcome of a short film with a cut, through an element whose device may fail.
class Run {
 public:
  explicit Run(const std::string& launch, int frames = 24) : feed(launch) {
    first_device = device_name(feed.element());
    feed.film = shots({14});
    while (feed.pushed < frames && flow == GST_FLOW_OK)
      flow = feed.offer(feed.frame(feed.pushed++));
    feed.finish();
    last_device = device_name(feed.element());
    while (const MessagePtr message = pop_message(feed.harness(), GST_MESSAGE_ANY)) {
      const GstMessageType type = GST_MESSAGE_TYPE(message.get());
      if (type == GST_MESSAGE_WARNING) warnings.push_back(report_text(message.get()));
      if (type == GST_MESSAGE_ERROR) errors.push_back(report_text(message.get()));
      if (type == GST_MESSAGE_INFO) notes.push_back(report_text(message.get()));
    }
  }

  Feed feed;
  GstFlowReturn flow = GST_FLOW_OK;
  std::string first_device, last_device;
  std::vector<std::string> warnings, errors, notes;
};

inline constexpr const char* kLookahead = "cllookahead depth=4 threads=1";
inline constexpr const char* kMotion = "clmotion threads=1";

inline std::string on(const char* backend, const std::string& element = kLookahead) {
  return element + " backend=" + backend;
}

inline faults::Behaviour failing(faults::Fault fault, const std::string& call, int nth) {
  faults::Behaviour behaviour;
  behaviour.fault = fault;
  behaviour.call = call;
  behaviour.nth = nth;
  return behaviour;
}

inline void expect_clean(const Run& run, const Run& reference) {
  fail_unless(run.errors.empty(), "%s", run.errors.front().c_str());
  fail_unless(same_metas(run.feed, reference.feed));
}

inline void expect_metas_of_the_cpu(const Feed& feed, const std::string& element) {
  Feed reference(on("cpu", element), feed.caps);
  reference.finish(feed.pushed);
  fail_unless(same_metas(feed, reference), "%s, %s", element.c_str(), feed.caps.c_str());
}

inline void expect_fallback(const Run& run, const Run& reference, const std::string& cause) {
  expect_clean(run, reference);
  fail_unless_equals_int(run.warnings.size(), 1);
  EXPECT_MENTION(run.warnings[0], cause);
  EXPECT_TEXT(run.last_device, "CPU");
}

inline void expect_error(const Run& run, const std::string& cause) {
  fail_unless(run.errors.size() == 1 && run.warnings.empty());
  EXPECT_MENTION(run.errors[0], cause);
}

/// Gives the test an empty program cache. PoCL's own stays, or each build would take many seconds.
class FreshCache : public TemporaryFolder {
 public:
  FreshCache() {
    g_setenv("POCL_CACHE_DIR", format_text("%s/pocl/kcache", g_get_user_cache_dir()).c_str(),
             FALSE);
    g_setenv("XDG_CACHE_HOME", path.c_str(), TRUE);
  }
};

/// Fills the program cache, so that `auto` starts on the device. Returns with no fault set.
inline void warm_up(const std::string& element = kLookahead) {
  faults::behave({});
  const Feed feed(on("opencl", element));
}

/// Both back ends, with a fault that comes once the device is at work.
inline void expect_midstream_fault(const faults::Behaviour& behaviour, const std::string& element,
                                   const Run& reference, const std::string& cause) {
  warm_up(element);
  for (const char* backend : {"auto", "opencl"}) {
    faults::behave(behaviour);
    const Run run(on(backend, element), reference.feed.pushed);
    const faults::Record record = faults::record();
    fail_unless(!record.faulted_call.empty() && record.kernels_before_fault > 0);
    EXPECT_TEXT(run.first_device, faults::kDeviceName);
    const std::string named = cause.empty() ? record.faulted_call : cause;
    g_str_equal(backend, "auto") ? expect_fallback(run, reference, named)
                                 : expect_error(run, named);
  }
}

/// An element's metas and OpenCL calls when nothing fails.
struct Baseline {
  explicit Baseline(const std::string& element)
      : reference(on("cpu", element)), first_run(on("opencl", element)) {
    faults::behave({});
    expect_clean(Run(on("auto", element)), reference);
    healthy = faults::record();
    fail_unless(healthy.kernels_before_fault > 0);
  }

  const Run reference;
  const Run first_run;  ///< Fills the program cache, and keeps the driver loaded.
  faults::Record healthy;
};

inline bool wants_every_fault() { return g_getenv("CLLOOKAHEAD_EVERY_FAULT") != nullptr; }

}  // namespace cllookahead::test
