#include "gst/lib/encode/bin_context.hpp"

namespace cllookahead::encode {

namespace {

constexpr std::pair<const char*, bool InBin::*> kSwitches[] = {
    {"unplanned", &InBin::unplanned},
    {"restarts-interval", &InBin::restarts_interval},
    {"may-refresh", &InBin::may_refresh}};

}  // namespace

ContextPtr bin_context(const InBin& in_bin) {
  ContextPtr context(gst_context_new(kBinContextType, FALSE));
  GstStructure* fields = gst_context_writable_structure(context.get());
  // A string in a structure must be UTF-8, and a file's name need not be.
  const StringPtr file(g_strescape(in_bin.stats_file.c_str(), nullptr));
  gst_structure_set(fields, "most-held", G_TYPE_INT, in_bin.most_held, "stats-file", G_TYPE_STRING,
                    file.get(), nullptr);
  for (const auto& [name, member] : kSwitches) {
    gst_structure_set(fields, name, G_TYPE_BOOLEAN, gboolean{in_bin.*member}, nullptr);
  }
  return context;
}

ContextPtr bin_context(const RateOptions& rate) {
  ContextPtr context(gst_context_new(kBinContextType, FALSE));
  gst_structure_set(gst_context_writable_structure(context.get()), "crf", G_TYPE_DOUBLE, rate.crf,
                    "bitrate", G_TYPE_UINT, rate.bitrate, "vbv-buf-capacity", G_TYPE_UINT,
                    rate.vbv_buf_capacity, nullptr);
  return context;
}

void apply_bin_context(const GstContext* context, Options& options) {
  const GstStructure* fields = gst_context_get_structure(context);
  gst_structure_get_double(fields, "crf", &options.rate.crf);
  gst_structure_get_uint(fields, "bitrate", &options.rate.bitrate);
  gst_structure_get_uint(fields, "vbv-buf-capacity", &options.rate.vbv_buf_capacity);
  gst_structure_get_int(fields, "most-held", &options.in_bin.most_held);
  if (const char* file = gst_structure_get_string(fields, "stats-file")) {
    options.in_bin.stats_file = StringPtr(g_strcompress(file)).get();
  }
  for (const auto& [name, member] : kSwitches) {
    if (gboolean on = FALSE; gst_structure_get_boolean(fields, name, &on))
      options.in_bin.*member = on;
  }
}

}  // namespace cllookahead::encode
