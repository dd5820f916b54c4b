meta_headers = files(
  'cllookahead.h',
  'gstcllookaheadcontext.h',
  'gstcllookaheadmeta.h',
  'gstclmotionmeta.h',
  'gstclratemodel.h',
)

meta_lib = shared_library('gstcllookahead-1.0',
  'fields.cpp',
  'gstcllookaheadcontext.cpp',
  'gstcllookaheadmeta.cpp',
  'gstclmotionmeta.cpp',
  'gstclratemodel.cpp',
  dependencies: [gst_dep, common_dep, plan_dep],
  gnu_symbol_visibility: 'inlineshidden',
  version: meson.project_version(),
  install: true,
)

subdir('include/gst/cllookahead')

meta_dep = declare_dependency(
  link_with: meta_lib,
  sources: header_copies,
  include_directories: include_directories('include'),
  dependencies: [gst_dep, gst_video_dep, plan_dep],
)

install_headers(meta_headers, subdir: 'gstreamer-1.0/gst/cllookahead')

import('pkgconfig').generate(meta_lib,
  description: 'Reads the metas of the cllookahead GStreamer elements',
  requires: ['gstreamer-1.0', 'gstreamer-video-1.0'],
  subdirs: 'gstreamer-1.0',
)
