// Runs the analysis in an OpenCL context, and on a command queue, that the application owns.
//
//   c++ share_context.cpp -o share-context $(pkg-config --cflags --libs gstcllookahead-1.0 OpenCL)
//   ./share-context input.mp4
#define CL_HPP_ENABLE_EXCEPTIONS
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#define CL_HPP_TARGET_OPENCL_VERSION 120

#include <gst/cllookahead/cllookahead.h>

#include <CL/opencl.hpp>
#include <stdexcept>

static void analyse(const char* path, const cl::Context& context, const cl::Device& device,
                    const cl::CommandQueue& queue) {
  g_autoptr(GError) error = nullptr;
  g_autoptr(GstElement) pipeline = gst_parse_launch(
      "filesrc name=source ! decodebin ! videoconvert ! "
      "cllookahead name=lookahead backend=opencl ! fakesink",
      &error);
  if (error != nullptr) throw std::runtime_error(error->message);
  gst_child_proxy_set(GST_CHILD_PROXY(pipeline), "source::location", path, nullptr);

  // The pipeline hands it to every element, so none opens a device of its own.
  g_autoptr(GstContext) shared = gst_cl_lookahead_context_new(context(), device(), queue());
  gst_element_set_context(pipeline, shared);

  gst_element_set_state(pipeline, GST_STATE_PLAYING);
  g_autoptr(GstMessage) end =
      gst_bus_timed_pop_filtered(GST_ELEMENT_BUS(pipeline), GST_CLOCK_TIME_NONE,
                                 static_cast<GstMessageType>(GST_MESSAGE_EOS | GST_MESSAGE_ERROR));
  if (GST_MESSAGE_TYPE(end) == GST_MESSAGE_ERROR) gst_message_parse_error(end, &error, nullptr);

  g_autofree gchar* device_name = nullptr;
  gst_child_proxy_get(GST_CHILD_PROXY(pipeline), "lookahead::device-name", &device_name, nullptr);
  const cl_uint references = context.getInfo<CL_CONTEXT_REFERENCE_COUNT>();
  gst_element_set_state(pipeline, GST_STATE_NULL);
  if (error != nullptr) throw std::runtime_error(error->message);

  g_print("Analysed on %s, with %u references to our context\n", device_name, references);
}

int main(int argc, char** argv) try {
  gst_init(&argc, &argv);
  if (argc != 2) {
    g_printerr("usage: %s VIDEO\n", argv[0]);
    return 2;
  }

  const cl::Context context(CL_DEVICE_TYPE_DEFAULT);
  const cl::Device device = context.getInfo<CL_CONTEXT_DEVICES>().front();
  const cl::CommandQueue queue(context, device);
  g_print("Opened %s, with %u references to our context\n",
          device.getInfo<CL_DEVICE_NAME>().c_str(), context.getInfo<CL_CONTEXT_REFERENCE_COUNT>());
  analyse(argv[1], context, device, queue);
  return 0;
} catch (const cl::Error& error) {
  g_printerr("%s failed with OpenCL error %d\n", error.what(), error.err());
  return 1;
} catch (const std::exception& error) {
  g_printerr("%s: %s\n", argv[1], error.what());
  return 1;
}
