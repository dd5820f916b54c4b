neighbours_dep = declare_dependency(
  link_with: static_library('neighbours',
    'deadlock.cpp',
    'demuxer.cpp',
    'downstream.cpp',
    'encoder_workaround.cpp',
    'file_start.cpp',
    'meta_relay.cpp',
    'pad_graph.cpp',
    'segment_end.cpp',
    'stall_watch.cpp',
    'transport_stream.cpp',
    'upstream.cpp',
    dependencies: [common_dep, gst_base_dep],
    gnu_symbol_visibility: 'inlineshidden',
  ),
  dependencies: common_dep,
)
plugin_deps += neighbours_dep
