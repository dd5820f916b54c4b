engine_tests = executable('test-engine',
  'cuts.cpp', 'decisions.cpp', 'driver_thread.cpp', 'pinned_memory.cpp', 'stream.cpp',
  'transitions.cpp',
  dependencies: engine_test_dep,
)
test('engine', engine_tests, env: test_env, protocol: 'tap', suite: 'engine', timeout: 900)
