kernel_tests = executable('test-kernels', 'equality.cpp', 'motion.cpp', 'truth.cpp', dependencies: engine_test_dep)
test('kernels', kernel_tests, env: test_env, protocol: 'tap', suite: 'kernels', timeout: 900,
  priority: 10)

# Oclgrind preloads its own library, which a sanitizer's runtime does not allow.
oclgrind = find_program('oclgrind', required: get_option('tests'))
if oclgrind.found() and get_option('b_sanitize') == 'none'
  test('oclgrind', find_program('oclgrind.sh'), args: [oclgrind.full_path(), kernel_tests, '-p', '/small'],
    env: test_env, protocol: 'tap', suite: 'kernels', timeout: 900, priority: 10)
endif
