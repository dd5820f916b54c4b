#include "gst/lib/stream/device_choice.hpp"

#include <gst/base/gstbasetransform.h>

#include <utility>

#include "engine/opencl/background_compiler.hpp"
#include "gst/lib/common/element.hpp"
#include "gst/lib/meta/gstcllookaheadcontext.h"

namespace cllookahead {
namespace {

constexpr const char* kCpuName = "CPU";

// gst-launch-1.0 prints only the debug string of an info message, which the usual way of posting
// fills with a place in the source.
void post_note(GstElement* element, const char* text) {
  const ErrorPtr note(g_error_new_literal(GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NOT_FOUND, text));
  const std::string line =
      StringPtr(gst_element_get_name(element)).get() + std::string(": ") + text;
  gst_element_post_message(
      element, gst_message_new_info(GST_OBJECT_CAST(element), note.get(), line.c_str()));
}

/// Writes to the element's debug category. It holds no reference to the element.
Log engine_log_of(GstElement* element) {
  GstDebugCategory* category = category_of(element);
  return {[=](LogLevel engine_level, const std::string& text, Origin origin) {
    const GstDebugLevel level = engine_level == LogLevel::kInfo ? GST_LEVEL_INFO : GST_LEVEL_DEBUG;
    if (level > gst_debug_category_get_threshold(category)) return;
    gst_debug_log_literal(category, level, origin.file_name(), origin.function_name(),
                          static_cast<int>(origin.line()), G_OBJECT(element), text.c_str());
  }};
}

}  // namespace

Timeouts DeviceSettings::timeouts() const {
  const auto rounded_up = [](guint64 nanoseconds) {
    return std::chrono::ceil<std::chrono::milliseconds>(std::chrono::nanoseconds(nanoseconds));
  };
  return {rounded_up(work_timeout_ns), rounded_up(setup_timeout_ns)};
}

void DeviceChoice::open(const DeviceSettings& settings) {
  settings_ = settings;
  if (settings.backend == Backend::kCpu) {
    if (!settings.device.empty()) {
      throw ElementError(
          GST_LIBRARY_ERROR_SETTINGS,
          "device=" + settings.device + " contradicts backend=cpu, which uses no OpenCL device.");
    }
    use({}, "as backend=cpu asks");
    return;
  }

  // OpenCL on a CPU is slower than the native code, so `auto` takes it only when it is named.
  const bool automatic = settings.backend == Backend::kAuto;
  try {
    const OfferedDevice found =
        find({settings.device, automatic && settings.device.empty(), engine_log_of(element_)});
    // An application that gives its context expects the work there, from the first frame.
    compiler_ = found.from_application ? nullptr : std::make_shared<BackgroundCompiler>();
    use(found, found.device ? "through OpenCL" : "for want of a GPU");
    if (!found.device) post_note(element_, "OpenCL has no GPU here; running on the CPU.");
  } catch (const DeviceError& error) {
    if (!automatic) throw;
    fall_back(error.what());
  }
}

void DeviceChoice::close() {
  compiler_.reset();
  replace_pinned(nullptr);
  OfferedDevice released[2];  // Outlives the lock, as closing a device may wait for its driver.
  const std::lock_guard lock(mutex_);
  std::swap(chosen_, released[0]);
  std::swap(neighbours_, released[1]);
}

Resources DeviceChoice::resources(bool live) {
  // A new engine would only time out on the same hung device again.
  if (const std::string fault = read(closing_fault_); !fault.empty()) {
    if (settings_.backend != Backend::kAuto) throw DeviceError(fault);
    fall_back(fault);
  }
  Resources resources;
  resources.on_closing_fault = [this](const std::string& cause) {
    const std::lock_guard lock(mutex_);
    closing_fault_ = cause;
  };
  if (settings_.backend == Backend::kAuto) {
    resources.on_fallback = [this](const std::string& cause) { fall_back(cause); };
    resources.compiler = compiler_;
    resources.on_move = [this](bool on_device) { note_move(on_device); };
  }
  resources.timeouts = settings_.timeouts();
  resources.threads = settings_.threads;
  resources.live = live;
  resources.log = engine_log_of(element_);
  resources.device = read(chosen_.device);
  note_move(true);  // The last engine may have closed while it waited for the device.
  return resources;
}

void DeviceChoice::forget_fault() {
  const std::lock_guard lock(mutex_);
  closing_fault_.clear();
}

void DeviceChoice::offer(const GstContext* context, const Timeouts& timeouts) noexcept {
  if (!gst_context_has_context_type(context, GST_CL_LOOKAHEAD_CONTEXT_TYPE)) return;
  OfferedDevice offered{.device = nullptr, .from_application = true};
  std::string fault;
  try {
    offered = read_device_context(context, timeouts);
  } catch (const std::exception& error) {
    fault = error.what();
  }
  const std::lock_guard lock(mutex_);
  if (offered.from_application) applications_fault_ = std::move(fault);
  std::swap(offered.from_application ? applications_ : neighbours_, offered);
}

bool DeviceChoice::answer(GstQuery* query) const {
  const gchar* type = nullptr;
  gst_query_parse_context_type(query, &type);
  const std::lock_guard lock(mutex_);
  if (g_strcmp0(type, GST_CL_LOOKAHEAD_CONTEXT_TYPE) != 0 || !chosen_.device) return false;
  gst_query_set_context(query, make_device_context(chosen_).get());
  return true;
}

// The order is that of GStreamer's other GPU plugins: a context already set, downstream, upstream,
// the bin and the application, and only then a device of our own.
OfferedDevice DeviceChoice::find(const DeviceRequest& request) {
  for (GstPad* pad :
       {GST_BASE_TRANSFORM_SRC_PAD(element_), GST_BASE_TRANSFORM_SINK_PAD(element_)}) {
    if (!best_offer(request).device) ask_neighbour(pad);
  }
  if (!best_offer(request).device) {
    gst_element_post_message(element_, gst_message_new_need_context(GST_OBJECT_CAST(element_),
                                                                    GST_CL_LOOKAHEAD_CONTEXT_TYPE));
  }
  if (OfferedDevice offered = best_offer(request); offered.device) {
    CL_INFO(element_, "sharing the device of %s",
            offered.from_application ? "the application" : "another element");
    return offered;
  }

  OfferedDevice own{open_device(request, settings_.timeouts())};
  if (own.device) {
    gst_element_post_message(element_,
                             gst_message_new_have_context(GST_OBJECT_CAST(element_),
                                                          make_device_context(own).release()));
  }
  return own;
}

OfferedDevice DeviceChoice::best_offer(const DeviceRequest& request) const {
  const auto [applications, neighbours] = [&] {
    const std::lock_guard lock(mutex_);
    if (!applications_fault_.empty()) throw DeviceError(applications_fault_);
    return std::pair(applications_, neighbours_);
  }();
  const auto fits = [&](const OfferedDevice& offered, const DeviceRequest& wanted) {
    return offered.device && satisfies(*offered.device, wanted, settings_.timeouts());
  };
  // An application that gives a context has named its device, GPU or not.
  if (fits(applications, {request.selector, false})) return applications;
  if (fits(neighbours, request)) return neighbours;
  return {};
}

void DeviceChoice::ask_neighbour(GstPad* pad) {
  const QueryPtr query(gst_query_new_context(GST_CL_LOOKAHEAD_CONTEXT_TYPE));
  GstContext* context = nullptr;
  if (gst_pad_peer_query(pad, query.get())) gst_query_parse_context(query.get(), &context);
  if (context != nullptr) gst_element_set_context(element_, context);
}

void DeviceChoice::use(OfferedDevice choice, const char* reason) {
  replace_pinned(choice.device && settings_.max_pinned_bytes > 0
                     ? std::make_shared<PinnedMemory>(choice.device, settings_.timeouts(),
                                                      settings_.max_pinned_bytes)
                     : nullptr);
  const std::string name = choice.device ? describe(*choice.device).name : kCpuName;
  {
    const std::lock_guard lock(mutex_);
    std::swap(chosen_, choice);
    closing_fault_.clear();
  }
  announce(name, reason);
}

void DeviceChoice::replace_pinned(std::shared_ptr<PinnedMemory> memory) {
  {
    const std::lock_guard lock(mutex_);
    std::swap(pinned_, memory);
  }
  if (memory) memory->close();
}

void DeviceChoice::note_move(bool on_device) {
  const auto device = read(chosen_.device);
  const std::string wanted = device && on_device ? describe(*device).name : kCpuName;
  if (wanted == name()) return;
  announce(wanted, on_device ? "through OpenCL" : "until the device's kernels are compiled");
}

void DeviceChoice::announce(const std::string& name, const char* reason) {
  {
    const std::lock_guard lock(mutex_);
    name_ = name;
  }
  CL_INFO(element_, "running on %s, %s", name.c_str(), reason);
  g_object_notify(G_OBJECT(element_), "device-name");
}

void DeviceChoice::fall_back(const std::string& cause, Origin origin) {
  use({}, "as OpenCL failed");
  post_warning(element_, GST_RESOURCE_ERROR_FAILED,
               "OpenCL failed; running on the CPU, with the same results. The cause: " + cause,
               origin);
}

}  // namespace cllookahead
