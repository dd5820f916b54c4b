plugin_parts += {'firstpass': files(
  'fade_weights.cpp',
  'ffmpeg_input.cpp',
  'first_pass.cpp',
  'gstclfirstpass.cpp',
  'second_pass.cpp',
)}
