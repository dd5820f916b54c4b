cairo_dep = dependency('cairo', required: get_option('overlay'), include_type: 'system')

if cairo_dep.found()
  plugin_parts += {'overlay': files('block_layers.cpp', 'gstcllookaheadoverlay.cpp', 'painter.cpp', 'panels.cpp')}
  plugin_deps += cairo_dep
  plugin_args += '-DCLLOOKAHEAD_HAVE_OVERLAY'
endif
