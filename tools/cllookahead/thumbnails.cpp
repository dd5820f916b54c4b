#include "tools/cllookahead/thumbnails.hpp"

#include <gst/cllookahead/cllookahead.h>

#include <algorithm>
#include <cmath>

#include "gst/lib/common/text.hpp"

namespace cllookahead::program {
namespace {

constexpr const char* kCannotCompress = "Could not make a thumbnail";

std::string thumbnail_filters(const PictureFormat& turned) {
  constexpr double kLongestSide = 320;
  const double width =
      turned.size.width * (turned.pixel_aspect.num > 0 ? av_q2d(turned.pixel_aspect) : 1);
  const double height = turned.size.height;
  const double scale = std::min(kLongestSide / std::max(width, height), 1.0);
  return turned.turn +
         format_text("scale=%ld:%ld:out_color_matrix=bt601:out_range=pc,format=yuvj420p",
                     std::max(std::lround(scale * width), 1L),
                     std::max(std::lround(scale * height), 1L));
}

}  // namespace

Thumbnails::Thumbnails(const std::string& folder, const std::string& input, bool overwrite,
                       const PictureFormat& turned)
    : folder_(folder),
      input_(input),
      overwrite_(overwrite),
      filters_(thumbnail_filters(turned)),
      new_folders_(folder),
      waiting_(path_of(0)) {
  check_output(path_of(0), input, overwrite);
}

std::string Thumbnails::path_of(size_t shot) const {
  return folder_ / format_text("shot-%04zu.jpg", shot);
}

void Thumbnails::add(const Sample& sample) {
  GstClLookaheadFrameInfo frame{};
  gst_buffer_get_cl_lookahead_frame_info(sample.buffer, &frame);
  if (frame.frame_number > 0 && !frame.scene_cut && !frame.transition_end) return;
  const PacketPtr picture = compress(frame_of(sample.buffer));
  waiting_.write(std::as_bytes(std::span(picture->data, picture->size)));
  pictures_.push_back({frame.frame_number, static_cast<size_t>(picture->size)});
}

PacketPtr Thumbnails::compress(const AVFrame& frame) const {
  FilterGraph graph(frame, filters_);
  graph.push(FramePtr(allocated(av_frame_clone(&frame))));
  const FramePtr small(allocated(graph.pull().release()));
  const AVCodec* codec = avcodec_find_encoder(AV_CODEC_ID_MJPEG);
  const CodecPtr encoder(allocated(avcodec_alloc_context3(codec)));
  encoder->width = small->width;
  encoder->height = small->height;
  encoder->pix_fmt = AV_PIX_FMT_YUVJ420P;
  encoder->time_base = {1, 1};
  encoder->flags |= AV_CODEC_FLAG_QSCALE;
  small->quality = 3 * FF_QP2LAMBDA;
  check(avcodec_open2(encoder.get(), codec, nullptr), kCannotCompress);
  check(avcodec_send_frame(encoder.get(), small.get()), kCannotCompress);
  PacketPtr packet = new_packet();
  check(avcodec_receive_packet(encoder.get(), packet.get()), kCannotCompress);
  return packet;
}

void Thumbnails::publish(const std::vector<CsvRow>& shots) {
  for (size_t shot = 0; shot < shots.size(); ++shot)
    check_output(path_of(shot), input_, overwrite_);
  waiting_.rewind();
  auto picture = pictures_.begin();
  for (size_t shot = 0; shot < shots.size(); ++shot) {
    // The last one is past any fade-in. One on the shot's last frame ends a fade-out.
    const uint64_t last_frame = std::stoull(shots[shot].at("end-frame"));
    std::string chosen;
    for (; picture != pictures_.end() && picture->frame <= last_frame; ++picture) {
      std::string bytes(picture->bytes, '\0');
      waiting_.read(std::as_writable_bytes(std::span(bytes)));
      if (chosen.empty() || picture->frame < last_frame) chosen = std::move(bytes);
    }
    OutputFile file(path_of(shot), input_, overwrite_);
    file.write(chosen);
    file.publish();
  }
}

}  // namespace cllookahead::program
