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

}  // namespace cllookahead::test
