project('cllookahead', 'c', 'cpp',
  version: '0.3.0',
  license: 'LGPL-2.1-or-later',
  meson_version: '>= 1.0',
  default_options: ['cpp_std=c++20', 'c_std=c11', 'warning_level=2', 'buildtype=release'],
)

# Parameter structs are made with designated initializers that leave most members at their defaults.
add_project_arguments('-Wno-missing-field-initializers', language: 'cpp')

# In a unity build, as of the tests, GCC takes the joined files for headers.
add_project_arguments(meson.get_compiler('cpp').get_supported_arguments('-Wno-subobject-linkage'),
  language: 'cpp')

root_inc = include_directories('.')
plugins_dir = get_option('libdir') / 'gstreamer-1.0'

gst_version = '>= 1.22'
gst_dep = dependency('gstreamer-1.0', version: gst_version, include_type: 'system')
gst_base_dep = dependency('gstreamer-base-1.0', version: gst_version, include_type: 'system')
gst_video_dep = dependency('gstreamer-video-1.0', version: gst_version, include_type: 'system')

subdir('kernels')
subdir('engine')
subdir('gst')
subdir('tools')

if get_option('examples').allowed()
  subdir('examples')
endif

if get_option('tests').allowed()
  subdir('tests')
endif

# What a linter needs before it can read the sources.
alias_target('generated', lookahead_program, motion_program, header_copies)
