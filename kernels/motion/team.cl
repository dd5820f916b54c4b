// A team is the work-items that search one cell together. With one work-item a cell, a whole frame
// would wait for the few cells that have eight predictors.

typedef struct {
  int member;
  int size;
  __local ulong* keys;  // Four rows of kMotionGroup, from the first member's column.
} Team;

// Gives every member the team's least key of each block. The whole group must call it.
static inline void share_least(Team team, ulong* keys, bool split) {
  for (int i = 0; i < 4; ++i) team.keys[i * kMotionGroup + team.member] = keys[i];
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int member = 0; member < team.size; ++member) {
    for (int i = 0; i < 4; ++i) {
      if (i == 0 || split) keys[i] = min(keys[i], team.keys[i * kMotionGroup + member]);
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
}
