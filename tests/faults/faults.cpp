// Device faults. Each OpenCL call fails at its first and last use, or with $CLLOOKAHEAD_EVERY_FAULT
// set at every use. At its middle use it also loses the device, and fails under backend=opencl.
#include <fstream>

#include "tests/faults/device.hpp"

using namespace cllookahead;
using namespace cllookahead::test;
using faults::Fault;

namespace {

/// Whether the fault came. A few are harmless, as those in the program cache or while closing are.
bool survives(const faults::Behaviour& behaviour, const std::string& launch, const Run& reference) {
  faults::behave(behaviour);
  const std::string where =
      format_text("%s %d, %s", behaviour.call.c_str(), behaviour.nth, launch.c_str());
  const bool insists = launch.ends_with("opencl");
  if (const std::string refusal = insists ? error_on_start(launch) : ""; !refusal.empty()) {
    EXPECT_MENTION(refusal, "CL_OUT_OF_RESOURCES (-5)");
    return true;
  }
  faults::behave(behaviour);
  {
    const Run run(launch);
    const std::vector<std::string>& reports = insists ? run.errors : run.warnings;
    fail_unless(reports.size() <= 1 && reports.size() == run.errors.size() + run.warnings.size(),
                "%s", where.c_str());
    if (run.errors.empty()) fail_unless(same_metas(run.feed, reference.feed), "%s", where.c_str());
    EXPECT_TEXT(run.last_device, run.warnings.empty() ? faults::kDeviceName : "CPU");
    for (const std::string& report : reports) {
      EXPECT_MENTION(report, "CL_OUT_OF_RESOURCES (-5)");
      // The C++ bindings have one name for all calls that count references.
      const std::string call = faults::record().faulted_call;
      const bool counts = call.starts_with("clRetain") || call.starts_with("clRelease");
      if (behaviour.fault == Fault::kFailedCall) EXPECT_MENTION(report, counts ? "Object" : call);
    }
  }
  return !faults::record().faulted_call.empty();
}

void fail_each_call(const std::string& element) {
  const auto [reference, first_run, healthy] = Baseline(element);
  int survived = 0;
  for (const auto& [call, count] : healthy.calls) {
    for (int nth = 1; nth <= count; ++nth) {
      if (wants_every_fault() || nth == 1 || nth == count) {
        survived +=
            survives(failing(Fault::kFailedCall, call, nth), on("auto", element), reference);
      }
      if (nth == (count + 1) / 2) {
        survived +=
            survives(failing(Fault::kLostDevice, call, nth), on("auto", element), reference);
        survived +=
            survives(failing(Fault::kFailedCall, call, nth), on("opencl", element), reference);
      }
    }
  }
  g_print("%s survived %d faults in %zu kinds of call.\n", element.c_str(), survived,
          healthy.calls.size());
  fail_unless(survived >= 3 * std::ssize(healthy.calls));
}

/// Flushes, and goes to the start of the film that a Run has.
void rewind(Feed& feed) {
  feed.flush();
  feed.out.clear();
  feed.pushed = 0;
  feed.film = shots({14});
}

}  // namespace

ELEMENT_TEST(any_call_may_fail_in_cllookahead) { fail_each_call(kLookahead); }

ELEMENT_TEST(any_call_may_fail_in_clmotion) { fail_each_call(kMotion); }

ELEMENT_TEST(the_fiftieth_enqueue_fails) {
  const Run reference(on("cpu"), 100);
  const auto behaviour = failing(Fault::kFailedCall, "clEnqueue", 50);
  expect_midstream_fault(behaviour, kLookahead, reference, "");
  expect_midstream_fault(behaviour, kLookahead, reference, "CL_OUT_OF_RESOURCES (-5)");
}

ELEMENT_TEST(a_command_fails_on_the_device) {
  for (const char* element :
       {kLookahead, "cllookahead depth=0", kMotion, "clmotion bidirectional=true"}) {
    const Run reference(on("cpu", element), 100);
    for (const int nth : {1, 2, 9, 20}) {
      expect_midstream_fault(failing(Fault::kFailedEvent, "clEnqueueReadBuffer", nth), element,
                             reference,
                             "clEnqueueReadBuffer failed on the device with CL_OUT_OF_RESOURCES");
    }
  }
}

// The commands behind it succeed, so only its own event tells that their results are worthless.
ELEMENT_TEST(any_command_may_fail_on_the_device) {
  for (const char* element : {kLookahead, kMotion}) {
    auto [reference, first_run, healthy] = Baseline(element);
    int survived = 0;
    for (const std::string call : {"clEnqueueMapBuffer", "clEnqueueWriteBuffer",
                                   "clEnqueueNDRangeKernel", "clEnqueueReadBuffer"}) {
      const int count = healthy.calls[call];
      for (int nth = 1; nth <= count; ++nth) {
        if (!wants_every_fault() && nth != 1 && nth != (count + 1) / 2 && nth != count) continue;
        faults::behave(failing(Fault::kFailedEvent, call, nth));
        expect_fallback(Run(on("auto", element)), reference,
                        call + " failed on the device with CL_OUT_OF_RESOURCES");
        ++survived;
      }
    }
    g_print("%s survived %d failed commands.\n", element, survived);
    fail_unless(survived >= 10);
  }
}

// Live, or after a drain, the frame before has already gone downstream.
ELEMENT_TEST(clmotion_keeps_its_reference_through_a_fault) {
  const auto run = [](Feed& feed, bool live) {
    gst_harness_set_live(feed.harness(), live);
    feed.send_caps(video_caps(48, 32));
    for (int part = 0; part < 2; ++part) {
      feed.push(3);
      if (!live) feed.send(gst_event_new_gap(feed.pushed * kFrameDuration, 0));
      for (const BufferPtr& gone : feed.out) gst_buffer_memset(gone.get(), 0, 0, 48 * 32);
    }
    feed.finish();
  };
  warm_up(kMotion);
  for (const bool live : {false, true}) {
    Feed reference(on("cpu", "clmotion"));
    run(reference, live);
    faults::behave(failing(Fault::kFailedEvent, "clEnqueueReadBuffer", 4));
    Feed feed(on("auto", "clmotion"));
    run(feed, live);
    fail_unless(faults::record().kernels_before_fault > 0);
    EXPECT_MENTION(pop_report(feed.harness(), GST_MESSAGE_WARNING), "clEnqueueReadBuffer");
    fail_unless(feed.out.size() == 6 && same_metas(feed, reference));
  }
}

ELEMENT_TEST(after_a_fault_the_element_stays_on_the_cpu) {
  warm_up();
  faults::behave(failing(Fault::kFailedCall, "clEnqueueNDRangeKernel", 3));
  Feed feed(on("auto"));
  feed.finish(10);
  EXPECT_MENTION(pop_report(feed.harness(), GST_MESSAGE_WARNING), "clEnqueueNDRangeKernel");
  faults::behave({});
  feed.flush();
  feed.send_caps(video_caps(32, 32));
  feed.finish(10);
  fail_unless(feed.out.size() == 20 && faults::record().kernels_before_fault == 0);
  EXPECT_TEXT(pop_report(feed.harness(), GST_MESSAGE_WARNING), "");
}

ELEMENT_TEST(a_flush_starts_afresh_with_the_same_memory_and_kernels) {
  for (const char* element : {kLookahead, "clmotion bidirectional=true"}) {
    warm_up(element);
    const Run fresh(on("cpu", element));
    for (const char* backend : {"auto", "opencl", "cpu"}) {
      Feed feed(on(backend, element));
      feed.film = shots({0, 30});
      feed.push(100);
      faults::behave({});
      rewind(feed);
      feed.finish(24);
      fail_unless(same_metas(feed, fresh.feed), "%s", on(backend, element).c_str());
      for (const auto& [call, count] : faults::record().calls) {
        fail_if(call.starts_with("clCreate") || call == "clReleaseMemObject", "%s", call.c_str());
      }
      fail_unless((faults::record().kernels_before_fault > 0) != g_str_equal(backend, "cpu"));
    }
  }
}

ELEMENT_TEST(a_fault_in_a_flush_costs_no_later_frame) {
  for (const char* element : {kLookahead, kMotion}) {
    warm_up(element);
    const Run fresh(on("cpu", element));
    for (const std::string backend : {"auto", "opencl"}) {
      faults::behave({});
      Feed feed(on(backend.c_str(), element));
      feed.push(70);
      faults::behave(failing(Fault::kFailedCall, "clEnqueueMarkerWithWaitList", 1));
      rewind(feed);
      fail_if(faults::record().faulted_call.empty());
      feed.finish(24);
      fail_unless(same_metas(feed, fresh.feed));
      EXPECT_TEXT(device_name(feed.element()), backend == "auto" ? "CPU" : faults::kDeviceName);
    }
  }
}

// OpenCL leaves that undefined across queues. The gap shifts the batches against the luma's ring.
ELEMENT_TEST(no_upload_goes_to_a_buffer_that_a_kernel_may_be_using) {
  for (const char* element : {kLookahead, "clmotion bidirectional=true"}) {
    for (const bool live : {false, true}) {
      faults::behave({});
      Feed feed(on("opencl", element));
      gst_harness_set_live(feed.harness(), live);
      feed.send_caps(video_caps(48, 32));
      feed.push(29);
      feed.send(gst_event_new_gap(feed.pushed * kFrameDuration, 0));
      feed.finish(70);
      fail_unless(feed.out.size() == 99 && faults::record().kernels_before_fault > 0);
      fail_unless_equals_int(faults::record().writes_to_busy_buffers, 0);
    }
  }
}

ELEMENT_TEST(the_compiler_rejects_the_kernels) {
  const FreshCache cache;
  faults::Behaviour behaviour;
  behaviour.rejects_source = true;
  faults::behave(behaviour);
  const Feed before_any_buffer(on("opencl"));
  EXPECT_MENTION(pop_report(before_any_buffer.harness()), faults::kBuildLogText);
  fail_unless_equals_int(before_any_buffer.offer(before_any_buffer.frame(0)), GST_FLOW_ERROR);
}

ELEMENT_TEST(the_device_has_too_little_memory) {
  warm_up();
  faults::Behaviour behaviour;
  behaviour.memory_bytes = 10'000;
  faults::behave(behaviour);
  expect_fallback(Run(on("auto")), Run(on("cpu")), "device memory");
  expect_error(Run(on("opencl")), "device memory");
}

ELEMENT_TEST(no_platform_is_installed) {
  const TemporaryFolder no_drivers;
  g_setenv("OCL_ICD_VENDORS", no_drivers.path.c_str(), TRUE);
  g_unsetenv("OCL_ICD_FILENAMES");
  expect_fallback(Run(on("auto")), Run(on("cpu")), "no OpenCL platform");
  EXPECT_MENTION(error_on_start(on("opencl")), "no OpenCL platform");
}

ELEMENT_TEST(a_bad_program_cache_is_rebuilt) {
  namespace fs = std::filesystem;
  const FreshCache cache;
  const TemporaryFolder working_folder;
  fs::current_path(working_folder.path);
  const Run reference(on("cpu"));
  const auto compiles = [&](const char* driver_version) {
    faults::Behaviour behaviour;
    behaviour.driver_version = driver_version;
    faults::behave(behaviour);
    const Run run(on("opencl"));
    expect_clean(run, reference);
    fail_unless(run.warnings.empty());
    return faults::record().calls.contains("clCreateProgramWithSource");
  };
  fail_unless(compiles("1"));
  fail_if(compiles("1"));
  fail_unless(compiles("2"));

  const fs::path folder = fs::path(cache.path) / "cllookahead";
  for (const auto& file : fs::directory_iterator(folder))
    fs::resize_file(file, file.file_size() / 2);
  fail_unless(compiles("1"));
  fail_if(compiles("1"));

  // A file in the folder's place cannot be written to even by root, who ignores permissions.
  fs::remove_all(folder);
  std::ofstream(folder) << "in the way";
  fail_unless(compiles("1"));
  fail_unless(fs::is_empty(working_folder.path));
  fs::current_path(cache.path + "/..");
}
