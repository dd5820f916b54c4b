// A kernel for each kind of pass, with one work-item an item.

#define PASS_KERNEL(name)                                                                        \
  __kernel void name##_pass(Setup setup, Pass pass, __global const uchar* frames,                \
                            __global const uchar* inputs, __global uchar* results) {             \
    const Buffers buffers = {frames, inputs, results};                                           \
    if ((int)get_global_id(0) < pass.items) name##_item(setup, pass, buffers, get_global_id(0)); \
  }

PASS_KERNEL(search)
PASS_KERNEL(blend)
PASS_KERNEL(check)
PASS_KERNEL(small_intra)
PASS_KERNEL(large_intra)
