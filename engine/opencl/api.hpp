// The OpenCL C++ bindings, set to version 1.2, and the names of their errors.
//
// Copy-construct their objects and then move; never copy-assign. If the retain in an assignment
// fails, the target keeps a reference that it does not own.
#pragma once

#define CL_HPP_ENABLE_EXCEPTIONS
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#define CL_HPP_TARGET_OPENCL_VERSION 120
#include <CL/opencl.hpp>

#include <string>

#include "engine/core/errors.hpp"

namespace cllookahead::opencl {

/// "CL_OUT_OF_RESOURCES (-5)".
std::string describe_code(cl_int code);

}  // namespace cllookahead::opencl
