engine_tests = executable('test-engine',
  'decisions.cpp', 'driver_thread.cpp', 'pinned_memory.cpp', 'scenes.cpp', 'stream.cpp',
  dependencies: engine_test_dep,
)
test('engine', engine_tests, env: test_env, protocol: 'tap', suite: 'engine', timeout: 900)
