plugin_parts += {'log': files(
  'chapters_text.cpp',
  'edl_text.cpp',
  'frame_formats.cpp',
  'gstcllookaheadlog.cpp',
  'log_writer.cpp',
  'media_clock.cpp',
  'otio_text.cpp',
  'qpfile_format.cpp',
  'rates_format.cpp',
  'shot_divider.cpp',
  'shots_format.cpp',
  'timecode.cpp',
  'timeline_format.cpp',
)}
plugin_deps += dependency('RapidJSON', include_type: 'system')
