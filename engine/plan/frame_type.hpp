// The types of coded frames.
#pragma once

#include <cstdint>

namespace cllookahead {

/// Ordered from the most important to other frames to the least.
enum class FrameType : uint8_t { kIdr, kI, kP, kBRef, kB };

inline constexpr int kFrameTypes = 5;
/// The longest run of B-frames, in a plan and in both libraries.
inline constexpr int kMaxBFrames = 16;

constexpr int index_of(FrameType type) { return static_cast<int>(type); }
constexpr bool is_intra(FrameType type) { return type <= FrameType::kI; }
constexpr bool is_b(FrameType type) { return type >= FrameType::kBRef; }

/// I, P and B.
inline constexpr int kFrameKinds = 3;
constexpr int kind_of(FrameType type) { return is_intra(type) ? 0 : is_b(type) ? 2 : 1; }

/// As in x264's statistics and QP files.
constexpr char x264_letter(FrameType type) { return "IiPBb"[index_of(type)]; }

}  // namespace cllookahead
