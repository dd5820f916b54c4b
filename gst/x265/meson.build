# libx265 is GPL, so its elements are a plugin of their own.
x265_dep = dependency('x265', version: '>= 3.5', include_type: 'system', required: get_option('x265'))
if not x265_dep.found()
  subdir_done()
endif

plugins += shared_module('gstclx265',
  'caps.cpp',
  'codec.cpp',
  'gstclx265bin.cpp',
  'gstclx265enc.cpp',
  'levels.cpp',
  'parameters.cpp',
  'units.cpp',
  cpp_args: plugin_version_arg,
  dependencies: [bin_dep, x265_dep],
  kwargs: plugin_options,
)
