kernel_tests = executable('test-kernels', 'equality.cpp', 'motion.cpp', 'truth.cpp', dependencies: engine_test_dep)
test('kernels', kernel_tests, env: test_env, protocol: 'tap', suite: 'kernels', timeout: 900,
  priority: 10)
