plugin_parts += {'stream': files(
  'delay_line.cpp',
  'device_choice.cpp',
  'device_context.cpp',
  'gstclanalyzer.cpp',
  'held_frame.cpp',
  'holding_time.cpp',
  'host_picture.cpp',
  'pinned_allocator.cpp',
  'pinned_pool.cpp',
  'pools.cpp',
)}
plugin_deps += [engine_dep]
