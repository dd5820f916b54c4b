// Streams with no delay, which share their launches and so their faults.
#include "tests/faults/device.hpp"

using namespace cllookahead;
using namespace cllookahead::test;
using faults::Fault;

namespace {

constexpr int kGroupedStreams = 5;

/// Plays streams of different films side by side. Their sources take the pinned pool.
struct Streams {
  explicit Streams(const std::string& element) {
    std::string launch;
    for (int stream = 0; stream < kGroupedStreams; ++stream) {
      launch += format_text(
          " videotestsrc num-buffers=12 pattern=%s horizontal-speed=%d ! %s ! %s name=it%d %s"
          " ! fakesink async=false",
          stream % 2 == 0 ? "smpte" : "circular", stream, video_caps(64, 48).c_str(),
          element.c_str(), stream, stream == 2 ? "max-pinned-bytes=0" : "");
    }
    const Pipeline pipeline(launch);
    for (int stream = 0; stream < kGroupedStreams; ++stream) {
      Pipeline::probe(pipeline.pad(format_text("it%d", stream).c_str(), "src"),
                      GST_PAD_PROBE_TYPE_BUFFER, [this, stream](GstPadProbeInfo* info) {
                        out[stream].push_back(share(GST_PAD_PROBE_INFO_BUFFER(info)));
                        return GST_PAD_PROBE_OK;
                      });
    }
    pipeline.run();
  }

  void expect_metas_of(const Streams& reference) const {
    for (int stream = 0; stream < kGroupedStreams; ++stream) {
      fail_unless(out[stream].size() == 12 && same_metas(out[stream], reference.out[stream]));
    }
  }

  std::array<std::vector<BufferPtr>, kGroupedStreams> out;
};

constexpr const char* kInstant = "cllookahead depth=0 threads=1";

}  // namespace

ELEMENT_TEST(five_streams_with_no_delay_take_two_queues) {
  const Streams reference(on("cpu", kInstant));
  warm_up();
  faults::behave({});
  Streams(on("auto", kInstant)).expect_metas_of(reference);
  fail_unless_equals_int(faults::record().kernels_by_queue.size(), 2);
  fail_unless_equals_int(faults::record().writes_to_busy_buffers, 0);
}

ELEMENT_TEST(a_groups_fault_costs_none_of_its_streams_a_result) {
  const Streams reference(on("cpu", kInstant));
  warm_up();
  for (const auto& behaviour : {failing(Fault::kFailedCall, "clCreateKernel", 20),
                                failing(Fault::kFailedCall, "clEnqueueNDRangeKernel", 70),
                                failing(Fault::kFailedEvent, "clEnqueueReadBuffer", 25),
                                failing(Fault::kLostDevice, "clEnqueueWriteBuffer", 30),
                                failing(Fault::kSilence, "clEnqueueWriteBuffer", 30),
                                failing(Fault::kBlockedDriver, "clEnqueueNDRangeKernel", 70)}) {
    faults::behave(behaviour);
    Streams(on("auto", kInstant) + " device-timeout=500000000 setup-timeout=1000000000")
        .expect_metas_of(reference);
    fail_if(faults::record().faulted_call.empty(), "%s", behaviour.call.c_str());
  }
}
