kernel_tests = executable('test-kernels', 'equality.cpp', 'motion.cpp', 'truth.cpp', dependencies: engine_test_dep)
test('kernels', kernel_tests, env: test_env, protocol: 'tap', suite: 'kernels', timeout: 900,
  priority: 10)

# Oclgrind preloads its own library, which a sanitizer's runtime does not allow.
oclgrind = find_program('oclgrind', required: get_option('tests'))
if oclgrind.found() and get_option('b_sanitize') == 'none'
  test('oclgrind', find_program('oclgrind.sh'), args: [oclgrind.full_path(), kernel_tests, '-p', '/small'],
    env: test_env, protocol: 'tap', suite: 'kernels', timeout: 900, priority: 10)
endif

# Mesa's Rusticl is a second compiler, with faults of its own.
if get_option('b_sanitize') == 'none'
  rusticl_env = test_env
  rusticl_env.set('OCL_ICD_VENDORS', 'rusticl.icd')
  rusticl_env.set('RUSTICL_ENABLE', 'llvmpipe')
  # Each group prints a test plan of its own, so the output is not read as TAP.
  test('rusticl', kernel_tests,
    args: ['-p', '/small', '-p', '/equality', '-p', '/motion/back_ends_agree',
      '-p', '/motion/back_ends_agree_at_the_limits'],
    env: rusticl_env, suite: 'kernels', timeout: 900, priority: 10)
endif
