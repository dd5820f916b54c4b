#include "tools/cllookahead/media/filter_graph.hpp"

extern "C" {
#include <libavfilter/buffersink.h>
#include <libavfilter/buffersrc.h>
}

#include <array>

#include "gst/lib/common/text.hpp"

namespace cllookahead::program {
namespace {

constexpr const char* kCannotConvert = "Could not convert a frame";

std::string source_for(const AVFrame& frame) {
  if (frame.width == 0) {
    return format_text("abuffer@in=sample_rate=%d:sample_fmt=%s:channel_layout=%s",
                       frame.sample_rate,
                       av_get_sample_fmt_name(static_cast<AVSampleFormat>(frame.format)),
                       layout_name(frame.ch_layout).c_str());
  }
  std::string text = format_text("buffer@in=video_size=%dx%d:pix_fmt=%d:time_base=1/1", frame.width,
                                 frame.height, frame.format);
#if LIBAVFILTER_VERSION_MAJOR >= 10
  text += format_text(":colorspace=%d:range=%d", frame.colorspace, frame.color_range);
#endif
  return text;
}

}  // namespace

std::string layout_name(const AVChannelLayout& layout) {
  AVChannelLayout usual{};
  av_channel_layout_default(&usual, layout.nb_channels);
  std::array<char, 256> name{};
  av_channel_layout_describe(layout.order == AV_CHANNEL_ORDER_UNSPEC ? &usual : &layout,
                             name.data(), name.size());
  return name.data();
}

FilterGraph::FilterGraph(const AVFrame& first, const std::string& filters)
    : source_description_(source_for(first)), graph_(allocated(avfilter_graph_alloc())) {
  const std::string prefix = first.width == 0 ? "a" : "";
  const std::string chain = source_description_ + "," + filters + "," + prefix + "buffersink@out";
  check(avfilter_graph_parse_ptr(graph_.get(), chain.c_str(), nullptr, nullptr, nullptr),
        kCannotConvert);
  check(avfilter_graph_config(graph_.get(), nullptr), kCannotConvert);
  source_ = avfilter_graph_get_filter(graph_.get(), (prefix + "buffer@in").c_str());
  sink_ = avfilter_graph_get_filter(graph_.get(), (prefix + "buffersink@out").c_str());
}

bool FilterGraph::takes(const AVFrame& frame) const {
  return source_for(frame) == source_description_;
}

void FilterGraph::push(FramePtr frame) {
  if (frame && frame->width == 0 && frame->ch_layout.order == AV_CHANNEL_ORDER_UNSPEC) {
    av_channel_layout_default(&frame->ch_layout, frame->ch_layout.nb_channels);
  }
  check(av_buffersrc_add_frame(source_, frame.get()), kCannotConvert);
}

FramePtr FilterGraph::pull() {
  FramePtr frame = new_frame();
  const int status = av_buffersink_get_frame(sink_, frame.get());
  if (status == AVERROR(EAGAIN) || status == AVERROR_EOF) return nullptr;
  check(status, kCannotConvert);
  return frame;
}

}  // namespace cllookahead::program
