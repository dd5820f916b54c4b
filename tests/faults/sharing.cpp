// The choice of a device, and sharing it through GstContext.
#include "engine/opencl/api.hpp"
#include "gst/lib/meta/gstcllookaheadcontext.h"
#include "tests/faults/device.hpp"

using namespace cllookahead;
using namespace cllookahead::test;

namespace {

void present_no_gpu() {
  faults::Behaviour behaviour;
  behaviour.is_gpu = false;
  faults::behave(behaviour);
}

std::string branch(const std::string& elements) {
  return " videotestsrc num-buffers=6 ! " + video_caps(64, 48) + " ! " + elements + " ! fakesink";
}

faults::Behaviour flawed(faults::Flaw flaw) {
  faults::Behaviour behaviour;
  behaviour.flaw = flaw;
  return behaviour;
}

constexpr std::pair<faults::Flaw, const char*> kFlaws[] = {
    {faults::Flaw::kOldVersion, "has OpenCL 1.1 Mesa, and 1.2 is needed"},
    {faults::Flaw::kOldLanguage, "has OpenCL C 1.1, and 1.2 is needed"},
    {faults::Flaw::kNoCompiler, "has no compiler"},
    {faults::Flaw::kUnavailable, "is not available"}};

/// An application's own OpenCL objects.
struct Application {
  explicit Application(cl_command_queue_properties properties = 0) {
    std::vector<cl::Platform> platforms;
    std::vector<cl::Device> devices;
    cl::Platform::get(&platforms);
    platforms.at(0).getDevices(CL_DEVICE_TYPE_ALL, &devices);
    context = cl::Context(devices.at(0));
    queue = cl::CommandQueue(context, devices.at(0), properties);
  }

  [[nodiscard]] ContextPtr offer() const {
    return ContextPtr(gst_cl_lookahead_context_new(context(), nullptr, queue()));
  }

  cl::Context context;
  cl::CommandQueue queue;
};

_cl_context* context_in_use(const Pipeline& pipeline, const char* name) {
  const QueryPtr query(gst_query_new_context(GST_CL_LOOKAHEAD_CONTEXT_TYPE));
  GstContext* context = nullptr;
  _cl_context* handle = nullptr;
  fail_unless(gst_pad_query(pipeline.pad(name, "src"), query.get()));
  gst_query_parse_context(query.get(), &context);
  fail_unless(gst_cl_lookahead_context_get_handles(context, &handle, nullptr, nullptr));
  return handle;
}

void play(const Pipeline& pipeline) {
  gst_element_set_state(pipeline.get(), GST_STATE_PLAYING);
  EXPECT_TEXT(pipeline.wait(), "");
}

}  // namespace

ELEMENT_TEST(opencl_is_not_touched_before_the_start_or_on_the_cpu) {
  const Pipeline pipeline(branch("cllookahead name=lookahead"));
  gst_element_set_state(pipeline.get(), GST_STATE_READY);
  EXPECT_TEXT(device_name(pipeline.element("lookahead")), "");
  EXPECT_TEXT(Run("cllookahead backend=cpu").last_device, "CPU");
  fail_unless(faults::record().calls.empty());
}

ELEMENT_TEST(auto_takes_a_device_that_is_no_gpu_only_if_it_is_named) {
  warm_up();
  present_no_gpu();
  const Run unnamed("cllookahead depth=4");
  EXPECT_TEXT(unnamed.last_device, "CPU");
  fail_unless(unnamed.warnings.empty() && unnamed.notes.size() == 1);
  for (const char* choice : {"device=0", "device=fAULTY", "backend=opencl"}) {
    const Run named(std::string("cllookahead depth=4 ") + choice);
    EXPECT_TEXT(named.last_device, faults::kDeviceName);
    fail_unless(same_metas(named.feed, unnamed.feed));
  }
}

ELEMENT_TEST(an_unknown_device_gets_a_list_of_the_real_ones) {
  EXPECT_MENTION(error_on_start("cllookahead backend=opencl device=abacus"), "0: Faulty device");
  EXPECT_MENTION(Run("cllookahead device=abacus").warnings.at(0), "0: Faulty device");
}

ELEMENT_TEST(a_device_that_cannot_run_the_kernels_is_passed_over) {
  g_setenv("POCL_DEVICES", "basic pthread", TRUE);
  for (const auto& [flaw, reason] : kFlaws) {
    faults::behave(flawed(flaw));
    for (const char* backend : {"opencl", "auto"}) {
      const Run run(on(backend), 2);
      EXPECT_TEXT(run.last_device, faults::kDeviceName);
      fail_unless(run.warnings.empty() && run.errors.empty() && run.feed.out.size() == 2);
    }
    EXPECT_MENTION(error_on_start(on("opencl") + " device=flawed"),
                   std::string("0: Flawed device ") + reason);
  }
}

ELEMENT_TEST(with_only_such_a_device_auto_takes_the_cpu_and_opencl_says_why) {
  for (const auto& [flaw, reason] : kFlaws) {
    faults::behave(flawed(flaw));
    const Run run(on("auto"), 2);
    EXPECT_TEXT(run.first_device, "CPU");
    fail_unless(run.warnings.empty() && !faults::record().calls.contains("clCreateContext"));
    EXPECT_MENTION(error_on_start(on("opencl")), reason);

    const Pipeline pipeline(branch(on("opencl")));
    gst_element_set_context(pipeline.get(), Application().offer().get());
    gst_element_set_state(pipeline.get(), GST_STATE_PAUSED);
    EXPECT_MENTION(pipeline.wait(), std::string("the application's device ") + reason);
  }
}

ELEMENT_TEST(a_pipeline_has_one_context_and_one_program) {
  warm_up();
  faults::behave({});
  const Pipeline pipeline(
      branch("cllookahead name=a depth=2 ! queue ! cllookahead name=b depth=2") +
      branch("cllookahead name=c depth=2"));
  play(pipeline);
  fail_unless(context_in_use(pipeline, "a") == context_in_use(pipeline, "b") &&
              context_in_use(pipeline, "a") == context_in_use(pipeline, "c"));
  faults::Record record = faults::record();
  fail_unless(record.calls["clCreateContext"] == 1 && record.calls["clBuildProgram"] == 1);
  fail_unless_equals_int(record.kernels_by_queue.size(), 3);
}

ELEMENT_TEST(auto_does_not_follow_a_neighbour_onto_a_slow_device) {
  present_no_gpu();
  const Pipeline pipeline(
      branch("cllookahead name=automatic depth=2 ! cllookahead backend=opencl depth=2"));
  play(pipeline);
  EXPECT_TEXT(device_name(pipeline.element("automatic")), "CPU");
}

ELEMENT_TEST(an_applications_context_and_queue_are_used_and_retained) {
  present_no_gpu();
  const Pipeline pipeline(branch("cllookahead name=a depth=2") +
                          branch("cllookahead name=b depth=2"));
  void* context = nullptr;
  void* queue = nullptr;
  {
    const Application application;
    context = application.context();
    queue = application.queue();
    gst_element_set_context(pipeline.get(), application.offer().get());
  }
  play(pipeline);
  fail_unless(context_in_use(pipeline, "a") == context && context_in_use(pipeline, "b") == context);
  const faults::Record record = faults::record();
  fail_unless(record.kernels_by_queue.size() == 1 && record.kernels_by_queue.contains(queue));
}

ELEMENT_TEST(an_application_may_answer_need_context_with_a_plain_structure) {
  Application application;
  const Pipeline pipeline(branch("cllookahead name=lookahead depth=2"));
  gst_bus_set_sync_handler(
      pipeline.bus(),
      [](GstBus*, GstMessage* message, gpointer handle) {
        if (GST_MESSAGE_TYPE(message) != GST_MESSAGE_NEED_CONTEXT) return GST_BUS_PASS;
        const ContextPtr context(gst_context_new("gst.cllookahead.device", TRUE));
        gst_structure_set(gst_context_writable_structure(context.get()), "cl-context",
                          G_TYPE_UINT64, reinterpret_cast<guint64>(handle), nullptr);
        gst_element_set_context(GST_ELEMENT(GST_MESSAGE_SRC(message)), context.get());
        return GST_BUS_PASS;
      },
      application.context(), nullptr);
  play(pipeline);
  fail_unless(context_in_use(pipeline, "lookahead") == application.context());
}

ELEMENT_TEST(an_unusable_context_is_reported) {
  const Application one;
  const Application other(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
  const std::pair<ContextPtr, const char*> offers[] = {
      {ContextPtr(gst_context_new(GST_CL_LOOKAHEAD_CONTEXT_TYPE, TRUE)), "cl-context"},
      {ContextPtr(gst_cl_lookahead_context_new(one.context(), nullptr, other.queue())),
       "another context"},
      {other.offer(), "in-order"}};

  for (const auto& [offer, cause] : offers) {
    const Pipeline pipeline(branch("cllookahead backend=opencl"));
    gst_element_set_context(pipeline.get(), offer.get());
    fail_unless(gst_element_set_state(pipeline.get(), GST_STATE_PAUSED) ==
                GST_STATE_CHANGE_FAILURE);
    EXPECT_MENTION(pipeline.wait(), cause);
  }
}
