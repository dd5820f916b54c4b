// The analyzer on the CPU: what runs without a GPU, and the oracle for the kernels.
#pragma once

#include <memory>

#include "engine/analyzer.hpp"
#include "engine/cpu/routines.hpp"

namespace cllookahead::cpu {

/// Throws MemoryError.
std::unique_ptr<Analyzer> make_analyzer(const AnalyzerConfig& config,
                                        const Routines& routines = *supported_routines().front());

}  // namespace cllookahead::cpu
