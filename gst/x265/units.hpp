// Packs H.265's NAL units as a byte stream, or as ISO/IEC 14496-15 wants them.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace cllookahead::x265 {

using Bytes = std::vector<uint8_t>;

/// In the first byte of the profile, tier and level.
inline constexpr uint8_t kHighTierBit = 0x20;

/// Each without a start code or length.
struct ParameterSets {
  Bytes video;
  Bytes sequence;
  Bytes picture;

  /// The 12 bytes of the general profile, tier and level.
  [[nodiscard]] Bytes profile_tier_level() const;
};

/// For a video or sequence parameter set. A stream of the main tier also conforms to the high one.
void declare_high_tier(std::span<uint8_t> unit);

/// Appends `unit` after a start code, or else after its length in four bytes.
void append_unit(Bytes& stream, std::span<const uint8_t> unit, bool byte_stream);

/// A prefix SEI unit with one message of registered user data, shorter than 255 bytes.
Bytes user_data_unit(const Bytes& payload);

/// The HEVCDecoderConfigurationRecord. `chroma_format` is 0 to 3, for 4:0:0 to 4:4:4.
Bytes decoder_configuration(const ParameterSets& sets, int chroma_format, int bits);

}  // namespace cllookahead::x265
