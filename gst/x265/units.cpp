#include "gst/x265/units.hpp"

namespace cllookahead::x265 {

namespace {

/// Follows two zeros inside a unit, so that they cannot begin a start code.
constexpr uint8_t kEscape = 3;

void append_number(Bytes& out, size_t number, int bytes) {
  while (bytes-- > 0) out.push_back(number >> 8 * bytes);
}

}  // namespace

Bytes ParameterSets::profile_tier_level() const {
  constexpr int kBytesBefore = 3;
  constexpr int kLength = 12;
  Bytes plain;
  for (int zeros = 0; const uint8_t byte : sequence) {
    if (zeros < 2 || byte != kEscape) plain.push_back(byte);
    zeros = byte == 0 ? zeros + 1 : 0;
  }
  return {plain.begin() + kBytesBefore, plain.begin() + kBytesBefore + kLength};
}

// The byte also holds the profile, which is not 0, so no escape comes or goes.
void declare_high_tier(std::span<uint8_t> unit) {
  constexpr int kVideoParameterSet = 32;
  unit[unit[0] >> 1 == kVideoParameterSet ? 6 : 3] |= kHighTierBit;
}

void append_unit(Bytes& stream, std::span<const uint8_t> unit, bool byte_stream) {
  append_number(stream, byte_stream ? 1 : unit.size(), 4);
  stream.insert(stream.end(), unit.begin(), unit.end());
}

Bytes user_data_unit(const Bytes& payload) {
  constexpr uint8_t kPrefixSei = 39;
  constexpr uint8_t kRegisteredUserData = 4;
  Bytes unit{kPrefixSei << 1, 1, kRegisteredUserData, static_cast<uint8_t>(payload.size())};
  for (const uint8_t byte : payload) {
    if (byte <= kEscape && unit.back() == 0 && unit[unit.size() - 2] == 0) unit.push_back(kEscape);
    unit.push_back(byte);
  }
  unit.push_back(0x80);  // The stop bit.
  return unit;
}

Bytes decoder_configuration(const ParameterSets& sets, int chroma_format, int bits) {
  Bytes record = sets.profile_tier_level();
  record.insert(record.begin(), 1);    // The version.
  append_number(record, 0xf000fc, 3);  // No promise on segmentation or parallelism.
  record.push_back(0xfc | chroma_format);
  append_number(record, 0x0101 * (0xf8 | (bits - 8)), 2);  // Luma and chroma.
  append_number(record, 0, 2);                             // No stated frame rate.
  // The number of temporal layers and whether they nest, as in the SPS; lengths of four bytes.
  const int layers = (sets.sequence[2] >> 1 & 7) + 1;
  record.push_back(layers << 3 | (sets.sequence[2] & 1) << 2 | 3);
  record.push_back(3);
  for (const Bytes* unit : {&sets.video, &sets.sequence, &sets.picture}) {
    record.push_back(0x80 | unit->front() >> 1);  // No more of this type are in the stream.
    append_number(record, 1, 2);
    append_number(record, unit->size(), 2);
    record.insert(record.end(), unit->begin(), unit->end());
  }
  return record;
}

}  // namespace cllookahead::x265
