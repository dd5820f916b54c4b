#include "tools/cllookahead/media/timeline.hpp"

#include <algorithm>
#include <cstdlib>

namespace cllookahead::program {

PacketTimeline::PacketTimeline(const AVInputFormat& container, int64_t start)
    : may_jump_((container.flags & AVFMT_TS_DISCONT) != 0), offset_(-start) {}

void PacketTimeline::place(AVPacket& packet, const AVStream& stream) {
  const auto microseconds = [&](int64_t time) {
    return av_rescale_q(time, stream.time_base, kMicroseconds);
  };
  const AVMediaType type = stream.codecpar->codec_type;
  // An edit list repeats the times of the packets that it hides.
  const bool keeps_time = (type == AVMEDIA_TYPE_VIDEO || type == AVMEDIA_TYPE_AUDIO) &&
                          packet.dts != AV_NOPTS_VALUE && (packet.flags & AV_PKT_FLAG_DISCARD) == 0;
  const int64_t offset = av_rescale_q(
      keeps_time ? offset_for(stream.index, microseconds(packet.dts), microseconds(packet.duration))
                 : offset_,
      kMicroseconds, stream.time_base);
  for (int64_t* time : {&packet.dts, &packet.pts}) {
    if (*time == AV_NOPTS_VALUE) continue;
    *time += offset;
    furthest_ = std::max(furthest_, microseconds(*time + packet.duration));
  }
}

int64_t PacketTimeline::offset_for(int stream, int64_t stamp, int64_t duration) {
  // Where timestamps may jump, as in MPEG-TS, these are FFmpeg's limits. Elsewhere a gap is a
  // pause.
  constexpr int64_t kLongestGap = 10 * AV_TIME_BASE;
  const int64_t longest_step_back = may_jump_ ? AV_TIME_BASE / 10 : AV_TIME_BASE;

  Position& own =
      positions_.try_emplace(stream, Position{offset_, stamp + offset_, stamp + offset_})
          .first->second;
  // A stream takes over the offset that another found at the break, which keeps them in sync.
  if (std::abs(stamp + offset_ - own.next) < std::abs(stamp + own.offset - own.next)) {
    own.offset = offset_;
  } else if (const int64_t time = stamp + own.offset;
             time < own.last - longest_step_back ||
             (may_jump_ && time > std::max(furthest_, own.next) + kLongestGap)) {
    // After the longest stream, so that no other has to step back.
    int64_t end = own.next;
    for (const auto& [index, other] : positions_) end = std::max(end, other.next);
    own.offset = offset_ = end - stamp;
  }
  own.last = stamp + own.offset;
  own.next = own.last + duration;
  return own.offset;
}

}  // namespace cllookahead::program
