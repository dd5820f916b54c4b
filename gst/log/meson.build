plugin_parts += {'log': files(
  'frame_formats.cpp',
  'gstcllookaheadlog.cpp',
  'log_writer.cpp',
  'qpfile_format.cpp',
  'rates_format.cpp',
  'shot_divider.cpp',
  'shots_format.cpp',
)}
plugin_deps += dependency('RapidJSON', include_type: 'system')
