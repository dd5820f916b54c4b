kernel_tests = executable('test-kernels', 'equality.cpp', 'motion.cpp',
  'motion_equality.cpp', 'truth.cpp',
  override_options: unity_options, dependencies: engine_test_dep)
test('kernels', kernel_tests, env: test_env, protocol: 'tap', suite: 'kernels', timeout: 900,
  priority: 10)

# Oclgrind preloads its own library, which a sanitizer's runtime does not allow.
if sanitizers != 'none'
  subdir_done()
endif

oclgrind = find_program('oclgrind', required: get_option('tests'))
if oclgrind.found()
  foreach name, run : {'oclgrind': ['/small', 'kernels'], 'oclgrind-full': ['/equality/lifelike', 'full']}
    test(name, find_program('oclgrind.sh'), args: [oclgrind.full_path(), kernel_tests, '-p', run[0]],
      env: test_env, protocol: 'tap', suite: run[1], timeout: 900, priority: 10)
  endforeach
endif

# Mesa's Rusticl is a second compiler, with faults of its own.
rusticl_env = test_env
rusticl_env.set('OCL_ICD_VENDORS', 'rusticl.icd')
rusticl_env.set('RUSTICL_ENABLE', 'llvmpipe')
test('rusticl', kernel_tests, args: ['-p', '/small'],
  env: rusticl_env, protocol: 'tap', suite: 'kernels', timeout: 900, priority: 10)
# Each group prints a test plan of its own, so the output is not read as TAP.
test('rusticl-full', kernel_tests,
  args: ['-p', '/equality', '-p', '/motion/back_ends_agree', '-p', '/motion/back_ends_agree_at_the_limits'],
  env: rusticl_env, suite: 'full', timeout: 900)
