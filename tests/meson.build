glib_dep = dependency('glib-2.0', include_type: 'system')

# Tests load the plugins just built, and keep their registry and caches inside the build folder.
test_env = environment()
test_env.set('GST_PLUGIN_PATH', meson.project_build_root() / 'gst')
test_env.set('GST_REGISTRY', meson.current_build_dir() / 'registry.bin')
test_env.set('XDG_CACHE_HOME', meson.current_build_dir() / 'cache')
test_env.set('G_DEBUG', 'fatal-criticals')
# Whatever other drivers are installed, the device is PoCL's.
test_env.set('OCL_ICD_VENDORS', 'pocl.icd')
test_env.set('CLLOOKAHEAD_CLIPS', get_option('clips'))

if sanitizers == 'thread'
  # GLib's own allocator hands memory from thread to thread unseen.
  test_env.set('G_SLICE', 'always-malloc')
  test_env.set('GST_PLUGIN_SCANNER', meson.current_source_dir() / 'support/plugin-scanner.sh')
  test_env.set('REAL_PLUGIN_SCANNER', gst_dep.get_variable('pluginscannerdir') / 'gst-plugin-scanner')
  test_env.set('TSAN_RUNTIME', run_command(meson.get_compiler('cpp').cmd_array(),
    '-print-file-name=libtsan.so', check: true).stdout().strip())
endif

# `meson test --setup full` adds the suite of that name.
add_test_setup('usual', exclude_suites: 'full', is_default: true)
add_test_setup('full')

# Most of the time to compile a test goes to the system's headers, which a unity build reads once.
unity_options = ['unity=on', 'unity_size=100']
# For the tests whose time goes to the plugins.
element_test_options = unity_options + ['optimization=1']

# Long tests have a priority, so that no core waits for them at the end.
subdir('support')
subdir('kernels')
subdir('engine')
subdir('elements')
subdir('pipelines')
subdir('faults')
subdir('tools')
subdir('released')
