// A device that never finishes a command, and a driver that never returns from a call.
#include <set>

#include "tests/faults/device.hpp"

using namespace cllookahead;
using namespace cllookahead::test;
using faults::Fault;

namespace {

std::string with_timeouts(const std::string& element, int milliseconds) {
  return element +
         format_text(" device-timeout=%d000000 setup-timeout=%d000000", milliseconds, milliseconds);
}

/// Whether the driver blocked. It may not get that far, if a healthy step is slow and times out.
bool survives_blocking(const std::string& call, int nth, const std::string& launch,
                       const Run& reference) {
  faults::behave(failing(Fault::kBlockedDriver, call, nth));
  {
    const Run run(launch);
    expect_clean(run, reference);
    // There is none if the driver blocks only while the element is stopped.
    if (!run.warnings.empty()) expect_fallback(run, reference, "the device timed out");
    if (run.warnings.empty()) fail_unless(faults::record().kernels_before_fault > 0);
  }
  return !faults::record().faulted_call.empty();
}

/// Each call blocks at its middle use, or with $CLLOOKAHEAD_EVERY_FAULT set at ten uses from its
/// first to its last. As all later calls block too, one made outside a driver thread would hang the
/// test.
void block_each_call(const std::string& element) {
  const auto [reference, first_run, healthy] = Baseline(element);
  int survived = 0;
  for (const auto& [call, count] : healthy.calls) {
    // How often an event is looked at varies, but each is looked at once before it is released.
    const int uses = call == "clGetEventInfo" ? healthy.calls.at("clEnqueueNDRangeKernel") : count;
    std::set<int> places{(uses + 1) / 2};
    for (int step = 0; wants_every_fault() && step < 10; ++step)
      places.insert(1 + (uses - 1) * step / 9);
    for (const int nth : places) {
      int milliseconds = 50;
      while (!survives_blocking(call, nth, with_timeouts(on("auto", element), milliseconds),
                                reference)) {
        milliseconds *= 2;
        fail_unless(milliseconds < 60'000, "%s %d was never reached", call.c_str(), nth);
      }
      ++survived;
    }
  }
  faults::behave({});  // Lets the first run stop.
  g_print("%s survived %d blocked calls of %zu kinds.\n", element.c_str(), survived,
          healthy.calls.size());
}

}  // namespace

ELEMENT_TEST(any_call_may_block_in_cllookahead) { block_each_call(kLookahead); }

ELEMENT_TEST(any_call_may_block_in_clmotion) { block_each_call(kMotion); }

ELEMENT_TEST(a_driver_that_blocks_at_the_start_is_timed_out) {
  const std::string element = std::string(kLookahead) + " setup-timeout=100000000";
  const std::string cause = "opening the device was not complete after the setup-timeout of 100 ms";
  faults::behave(failing(Fault::kBlockedDriver, "cl", 1));
  expect_fallback(Run(on("auto", element)), Run(on("cpu")), cause);
  EXPECT_MENTION(error_on_start(on("opencl", element)), cause);
}

// No wait for a kernel comes before the second launch, so a slow machine cannot time out early.
ELEMENT_TEST(a_silent_device_is_timed_out) {
  for (const std::string element : {kLookahead, kMotion}) {
    const Run reference(on("cpu", element), 100);
    for (const Fault fault : {Fault::kSilence, Fault::kBlockedDriver}) {
      expect_midstream_fault(failing(fault, "clEnqueueNDRangeKernel", 2),
                             element + " device-timeout=500000000", reference,
                             "was not complete after the device-timeout of 500 ms");
    }
  }
}

ELEMENT_TEST(a_first_launch_on_a_cpu_may_take_as_long_as_compiling) {
  const Run first_run(on("opencl"));
  faults::Behaviour behaviour = failing(Fault::kSilence, "clEnqueueNDRangeKernel", 2);
  behaviour.is_gpu = false;
  faults::behave(behaviour);
  expect_error(Run(on("opencl") + " device-timeout=500000000 setup-timeout=2000000000"),
               "was not complete after the setup-timeout of 2000 ms");
}

ELEMENT_TEST(a_pipeline_stops_while_the_device_is_silent) {
  for (const Fault fault : {Fault::kSilence, Fault::kBlockedDriver}) {
    faults::behave(failing(fault, "clEnqueueNDRangeKernel", 2));
    const Pipeline pipeline("videotestsrc ! " + video_caps(64, 48) + " ! " + on("opencl") +
                            " device-timeout=1000000000 ! fakesink");
    gst_element_set_state(pipeline.get(), GST_STATE_PLAYING);
    while (faults::record().faulted_call.empty()) {
      EXPECT_TEXT(pop_report(pipeline.bus()), "");
      g_usleep(10'000);
    }
    fail_unless(gst_element_set_state(pipeline.get(), GST_STATE_NULL) == GST_STATE_CHANGE_SUCCESS);
  }
}

ELEMENT_TEST(a_hang_that_a_flush_finds_is_reported_and_not_waited_for_again) {
  warm_up();
  for (const std::string backend : {"auto", "opencl"}) {
    faults::behave({});
    Feed feed(on(backend.c_str()) + " device-timeout=500000000");
    EXPECT_TEXT(device_name(feed.element()), faults::kDeviceName);
    faults::behave(failing(Fault::kBlockedDriver, "cl", 1));
    feed.flush();
    const GstFlowReturn flow = feed.offer(feed.frame(0));
    const auto type = backend == "auto" ? GST_MESSAGE_WARNING : GST_MESSAGE_ERROR;
    EXPECT_MENTION(pop_report(feed.harness(), type), "device-timeout of 500 ms");
    fail_unless_equals_int(flow, backend == "auto" ? GST_FLOW_OK : GST_FLOW_ERROR);

    // The device is well again.
    faults::behave({});
    feed.flush();
    feed.finish(10);
    fail_unless_equals_int(feed.out.size(), 10);
    EXPECT_TEXT(device_name(feed.element()), backend == "auto" ? "CPU" : faults::kDeviceName);
    EXPECT_TEXT(pop_report(feed.harness(), type), "");
  }
}
