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
  # The rate model. The library of gst/lib/plan needs this one, so it cannot be linked here.
  '../plan/offset_grid.cpp',
  '../plan/quant_offsets.cpp',
  '../plan/rate_model.cpp',
  '../plan/rate_model_api.cpp',
  '../plan/rate_model_load.cpp',
  include_directories: root_inc,
  dependencies: [gst_dep, gst_video_dep],
  gnu_symbol_visibility: 'inlineshidden',
  version: meson.project_version(),
  install: true,
)

subdir('include/gst/cllookahead')

meta_dep = declare_dependency(
  link_with: meta_lib,
  sources: header_copies,
  include_directories: [root_inc, include_directories('include')],
  dependencies: [gst_dep, gst_video_dep],
)

install_headers(meta_headers, subdir: 'gstreamer-1.0/gst/cllookahead')

import('pkgconfig').generate(meta_lib,
  description: 'Reads the metas of the cllookahead GStreamer elements',
  requires: ['gstreamer-1.0', 'gstreamer-video-1.0'],
  subdirs: 'gstreamer-1.0',
)
