// A kernel for each kind of pass.

// One team an item.
__kernel void search_pass(Setup setup, Pass pass, __global uchar* frames,
                          __global const uchar* inputs, __global uchar* results) {
  __local ulong keys[4 * kMotionGroup];
  const int size = min((int)get_local_size(0), (int)kTeamSize);
  const int member = (int)get_local_id(0) % size;
  const Team team = {member, size, keys + get_local_id(0) - member};
  const Buffers buffers = {frames, inputs, results};
  search_item(setup, pass, buffers, (int)get_global_id(0) / size, team);
}

// One work-item an item.
#define PASS_KERNEL(name)                                                                        \
  __kernel void name##_pass(Setup setup, Pass pass, __global uchar* frames,                      \
                            __global const uchar* inputs, __global uchar* results) {             \
    const Buffers buffers = {frames, inputs, results};                                           \
    if ((int)get_global_id(0) < pass.items) name##_item(setup, pass, buffers, get_global_id(0)); \
  }

PASS_KERNEL(relight)
PASS_KERNEL(settle)
PASS_KERNEL(blend)
PASS_KERNEL(check)
PASS_KERNEL(small_intra)
PASS_KERNEL(large_intra)
