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

subdir('support')
subdir('kernels')
subdir('engine')
subdir('elements')
subdir('pipelines')
subdir('faults')
subdir('tools')
subdir('released')
subdir('bench')
