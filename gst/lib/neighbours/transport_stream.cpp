#include "gst/lib/neighbours/transport_stream.hpp"

#include <algorithm>
#include <array>
#include <fstream>
#include <limits>
#include <vector>

namespace cllookahead {
namespace {

constexpr int kSyncByte = 0x47;
constexpr size_t kPacketSize = 188;
/// Timestamps have 33 bits, at 90 kHz.
constexpr int64_t kTimestampWrap = int64_t{1} << 33;

struct TransportPacket {
  std::array<guint8, kPacketSize> bytes{};

  [[nodiscard]] int pid() const { return GST_READ_UINT16_BE(&bytes[1]) & 0x1fff; }
  [[nodiscard]] bool has_adaptation_field() const { return (bytes[3] & 0x20) != 0; }

  [[nodiscard]] std::optional<int64_t> pcr() const {
    if (!has_adaptation_field() || bytes[4] < 7 || (bytes[5] & 0x10) == 0) return std::nullopt;
    return GST_READ_UINT64_BE(&bytes[6]) >> 31;
  }

  [[nodiscard]] std::optional<int64_t> pts() const {
    const size_t payload = has_adaptation_field() ? 5 + bytes[4] : 4;
    const bool starts_unit = (bytes[1] & 0x40) != 0;
    if (!starts_unit || payload + 14 > kPacketSize) return std::nullopt;
    const guint8* pes = &bytes[payload];
    if (GST_READ_UINT24_BE(pes) != 1 || (pes[7] & 0x80) == 0) return std::nullopt;
    return int64_t{pes[9] >> 1 & 7} << 30 | int64_t{GST_READ_UINT16_BE(pes + 10) >> 1} << 15 |
           GST_READ_UINT16_BE(pes + 12) >> 1;
  }
};

/// Skips whatever lies between packets, such as Blu-ray's four bytes, and a first packet that is
/// cut short. A sync byte counts only if another follows it at one of the usual distances.
bool read_packet(std::ifstream& file, TransportPacket& packet) {
  std::array<char, 205> window{};
  while (file.ignore(std::numeric_limits<std::streamsize>::max(), kSyncByte).unget()) {
    if (!file.read(window.data(), window.size())) break;
    const bool is_packet =
        window[188] == kSyncByte || window[192] == kSyncByte || window[204] == kSyncByte;
    file.seekg(static_cast<std::streamoff>(is_packet ? kPacketSize : 1) - std::ssize(window),
               std::ios::cur);
    std::copy_n(window.begin(), kPacketSize, packet.bytes.begin());
    if (is_packet) return true;
  }
  return false;
}

}  // namespace

std::optional<GstClockTimeDiff> earliest_pts(const std::string& path, std::set<int> pids,
                                             size_t max_bytes) {
  std::ifstream file(path, std::ios::binary);
  const std::set<int> programme = pids;
  std::optional<int64_t> pcr;
  std::optional<int64_t> other_pcr;  // As on Blu-ray, the clock may have a stream of its own.
  std::vector<int64_t> firsts;
  TransportPacket packet;
  for (size_t read = 0;
       read < max_bytes && !(other_pcr && pids.empty()) && read_packet(file, packet);
       read += kPacketSize) {
    if (!pcr && programme.contains(packet.pid())) pcr = packet.pcr();
    if (!other_pcr) other_pcr = packet.pcr();
    if (const auto pts = packet.pts(); pts && pids.erase(packet.pid()) > 0) firsts.push_back(*pts);
  }
  if (!pcr) pcr = other_pcr;
  if (!pcr || firsts.empty()) return std::nullopt;
  for (int64_t& pts : firsts)
    pts = (pts - *pcr + kTimestampWrap * 3 / 2) % kTimestampWrap - kTimestampWrap / 2;
  return std::ranges::min(firsts) * 100000 / 9;
}

}  // namespace cllookahead
