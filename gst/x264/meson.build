# libx264 is GPL, so its element is a plugin of its own.
x264_dep = dependency('x264', version: '>= 0.163', include_type: 'system', required: get_option('x264'))
if not x264_dep.found()
  subdir_done()
endif

plugins += shared_module('gstclx264',
  'caps.cpp',
  'codec.cpp',
  'gstclx264bin.cpp',
  'gstclx264enc.cpp',
  'levels.cpp',
  'parameters.cpp',
  'stock.cpp',
  'vbv_guard.cpp',
  cpp_args: plugin_version_arg,
  dependencies: [bin_dep, x264_dep],
  kwargs: plugin_options,
)
