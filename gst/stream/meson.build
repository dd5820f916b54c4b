plugin_parts += {'stream': files(
  'analyzer_element.cpp',
  'delay_line.cpp',
  'device_choice.cpp',
  'device_context.cpp',
  'frame_clock.cpp',
  'held_frame.cpp',
  'pools.cpp',
)}
plugin_deps += [engine_dep]
