#include "gst/firstpass/stats_files.hpp"

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <sstream>

namespace cllookahead {
namespace {

/// By frame type: the letter in the statistics, and H.264's slice type in the tree.
constexpr char kTypeLetters[] = "IiPBb";
constexpr std::byte kSliceTypes[] = {std::byte{2}, std::byte{2}, std::byte{0}, std::byte{1}};

struct SizeParts {
  int texture;
  int vectors;
  int fixed;
};

/// x264 expects texture to shrink with the power 1.1 of the step and vectors with its root. The
/// split is the one that gives the frame the slope of its curve.
SizeParts split_size(const RateCurve& curve, double crf) {
  constexpr double kTexturePower = 1.1;
  constexpr double kVectorPower = 0.5;
  constexpr int kHeaderBits = 80;
  constexpr double kMostBits = 1e8;  // x264 keeps them in an int, also for a larger picture.
  const double power = std::log2(curve.bits(crf - 3) / curve.bits(crf + 3));
  const double texture =
      std::clamp((power - kVectorPower) / (kTexturePower - kVectorPower), 0.01, 1.0);
  const double bits = std::clamp(curve.bits(crf) - kHeaderBits, 2.0, kMostBits);
  return {static_cast<int>(std::ceil(bits * texture)), static_cast<int>(bits * (1 - texture)),
          kHeaderBits};
}

void write_line(std::ostream& line, const FrameStats& frame, int64_t coding_position, double crf) {
  const double qp = crf + frame.qp_above_crf;
  const SizeParts size = split_size(frame.curve, crf);
  // Direct prediction is spatial, and references stay in their usual order.
  line << "in:" << frame.position << " out:" << coding_position
       << " type:" << kTypeLetters[frame.type] << " dur:" << frame.ticks
       << " cpbdur:" << frame.ticks << " q:" << qp
       << " aq:" << std::max(qp + frame.mean_offset, 0.0) << " tex:" << size.texture
       << " mv:" << size.vectors << " misc:" << size.fixed << " imb:" << frame.intra_blocks
       << " pmb:" << frame.inter_blocks << " smb:0 d:s ref:";
  if (const auto& [luma, chroma] = frame.weights; luma) {
    line << "w:" << luma->shift << ',' << luma->scale << ',' << luma->offset;
    if (chroma) {
      line << ',' << chroma->front().shift;
      for (const FadeWeight& weight : *chroma) line << ',' << weight.scale << ',' << weight.offset;
    }
    line << ' ';
  }
  line << ";\n";
}

}  // namespace

StatsFiles::StatsFiles(const std::string& location)
    : stats_(location), tree_(location + ".mbtree"), waiting_(location) {}

void StatsFiles::add(const FrameStats& frame, std::span<const float> offsets) {
  waiting_.write(std::as_bytes(std::span(&frame, 1)));
  total_ += frame.curve;
  ++frames_;
  if (offsets.empty()) return;

  static constexpr float kLargest = 127;
  packed_.resize(offsets.size());
  std::ranges::transform(offsets, packed_.begin(), [](float offset) {
    const auto fixed_point = static_cast<gint16>(256 * std::clamp(offset, -kLargest, kLargest));
    return GUINT16_TO_BE(static_cast<guint16>(fixed_point));
  });
  tree_.write({&kSliceTypes[frame.type], 1});
  tree_.write(std::as_bytes(std::span(packed_)));
}

double StatsFiles::finish(const std::string& header, double bits) {
  const double crf = total_.crf_for(bits);
  stats_.write(std::as_bytes(std::span(header)));
  waiting_.rewind();
  std::ostringstream line;
  line.imbue(std::locale::classic());
  line << std::fixed << std::setprecision(2);
  for (int64_t position = 0; position < frames_; ++position) {
    FrameStats frame;
    waiting_.read(std::as_writable_bytes(std::span(&frame, 1)));
    line.str({});
    write_line(line, frame, position, crf);
    stats_.write(std::as_bytes(std::span(line.view())));
  }
  publish(tree_, stats_);
  return crf;
}

}  // namespace cllookahead
