// Keeps Mesa's Clover driver from crashing the process while the OpenCL loader opens it.
#pragma once

namespace cllookahead::opencl {

/// Call before the first OpenCL call. It does nothing unless the process is in danger.
void load_clover_safely();

}  // namespace cllookahead::opencl
