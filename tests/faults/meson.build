fault_layer = shared_library('fault-layer', 'layer.cpp',
  include_directories: root_inc,
  override_options: ['optimization=1'],
  dependencies: opencl_dep.partial_dependency(compile_args: true, includes: true),
)

fault_env = element_test_env
fault_env.set('OPENCL_LAYERS', fault_layer.full_path())

test('faults',
  executable('test-faults', 'cold_start.cpp', 'faults.cpp', 'groups.cpp', 'hangs.cpp', 'pinned.cpp', 'sharing.cpp',
    link_with: fault_layer,
    override_options: element_test_options,
    dependencies: [element_test_dep, opencl_dep],
  ),
  env: fault_env, depends: plugins, suite: 'elements', priority: 1, timeout: 900,
)
