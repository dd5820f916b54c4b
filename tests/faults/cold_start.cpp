// With backend=auto, the CPU works until the device's kernels are compiled.
#include <list>

#include "tests/faults/device.hpp"

using namespace cllookahead;
using namespace cllookahead::test;

namespace {

void hold_the_compiler() {
  faults::Behaviour behaviour;
  behaviour.holds_compiler = true;
  faults::behave(behaviour);
}

/// How many frames that takes depends on the compiler's speed.
void push_until(Feed& feed, const std::function<bool()>& condition) {
  while (!condition()) {
    feed.push(1);
    g_usleep(20'000);
  }
}

}  // namespace

ELEMENT_TEST(a_short_clip_does_not_wait_for_the_compiler) {
  const FreshCache cache;
  hold_the_compiler();
  const Run run(on("auto"));
  faults::behave({});
  expect_clean(run, Run(on("cpu")));
  fail_unless(run.warnings.empty() && run.first_device == "CPU" && run.last_device == "CPU");
}

ELEMENT_TEST(the_device_takes_over_once_its_kernels_are_compiled) {
  const FreshCache cache;
  for (const auto& elements : {std::array{kLookahead, "cllookahead depth=0"},
                               std::array{kMotion, "clmotion bidirectional=true"}}) {
    hold_the_compiler();
    std::list<std::pair<const char*, Feed>> feeds;
    for (const char* element : elements) {
      for (const bool live : {false, true}) {
        Feed& feed = feeds.emplace_back(element, on("auto", element)).second;
        gst_harness_set_live(feed.harness(), live);
        feed.send_caps(video_caps(48, 32));  // The second engine does not wait either.
        feed.push(140);
        fail_unless(!feed.out.empty() && device_name(feed.element()) == "CPU");
      }
    }
    fail_unless_equals_int(faults::record().kernels_before_fault, 0);

    faults::behave({});
    for (auto& [element, stream] : feeds) {
      Feed& feed = stream;
      const int kernels = faults::record().kernels_before_fault;
      push_until(feed, [&] { return device_name(feed.element()) == faults::kDeviceName; });
      feed.finish(30);
      fail_unless(faults::record().kernels_before_fault > kernels);
      EXPECT_TEXT(pop_report(feed.harness(), GST_MESSAGE_WARNING), "");
      expect_metas_of_the_cpu(feed, element);
    }
    EXPECT_TEXT(Run(on("auto", elements[0])).first_device, faults::kDeviceName);
  }
}

ELEMENT_TEST(the_cpu_goes_on_if_the_device_never_gets_ready) {
  faults::Behaviour rejecting;
  rejecting.rejects_source = true;
  for (const auto& [behaviour, cause] :
       {std::pair{rejecting, faults::kBuildLogText},
        {failing(faults::Fault::kFailedCall, "clCreateKernel", 3), "clCreateKernel"}}) {
    const FreshCache cache;
    faults::behave(behaviour);
    Feed feed(on("auto"));
    std::string warning;
    push_until(
        feed, [&] { return !(warning = pop_report(feed.harness(), GST_MESSAGE_WARNING)).empty(); });
    feed.finish(10);
    EXPECT_MENTION(warning, cause);
    EXPECT_TEXT(pop_report(feed.harness(), GST_MESSAGE_WARNING), "");
    EXPECT_TEXT(device_name(feed.element()), "CPU");
    expect_metas_of_the_cpu(feed, kLookahead);
  }
}
