subdir('cllookahead')

# These programs are built only on request, as in: ninja -C build tools/bench/speed
gst_app_dep = dependency('gstreamer-app-1.0', version: gst_version, include_type: 'system',
  required: false, disabler: true)

subdir('bench')
subdir('fit')
