engine_tests = executable('test-engine',
  'by_cost.cpp', 'cuts.cpp', 'decisions.cpp', 'driver_thread.cpp', 'invariance.cpp',
  'pinned_memory.cpp', 'short_windows.cpp', 'stream.cpp', 'transitions.cpp',
  override_options: unity_options,
  dependencies: engine_test_dep,
)
test('engine', engine_tests, env: test_env, protocol: 'tap', suite: 'engine', timeout: 900)

# For ThreadSanitizer: the groups that use threads, apart so that they run side by side.
if sanitizers == 'thread'
  long_test = '/stream/a_spare_takes_over_at_any_call'
  foreach group : ['stream', 'device', 'driver']
    test(group + '-threads', engine_tests, args: ['-p', '/' + group, '-s', long_test], env: test_env,
      protocol: 'tap', suite: 'threads', timeout: 900, priority: 1)
  endforeach
  test('spare-threads', engine_tests, args: ['-p', long_test], env: test_env, protocol: 'tap',
    suite: ['threads', 'long'], timeout: 900, priority: 1)
  foreach name : ['pacing_and_threads_change_nothing', 'a_reset_engine_equals_a_new_one',
      'a_limited_delay_costs_only_the_search_ahead']
    test(name, kernel_tests, args: ['-p', '/motion/' + name], env: test_env, protocol: 'tap',
      suite: 'threads', timeout: 900)
  endforeach
endif
