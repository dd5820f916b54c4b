# Only this program links FFmpeg's libraries, from release 5.1 on. The plugins never do.
ffmpeg_deps = []
foreach name, version : {
  'libavcodec': '59.37', 'libavfilter': '8.44', 'libavformat': '59.27', 'libavutil': '57.28',
}
  ffmpeg_dep = dependency(name, version: '>= ' + version, include_type: 'system',
    required: get_option('program'))
  if not ffmpeg_dep.found()
    subdir_done()
  endif
  ffmpeg_deps += ffmpeg_dep
endforeach

# The program finds its libraries and plugins under any prefix, even one that has been moved.
libdir_from_bindir = run_command('realpath', '--canonicalize-missing', '--no-symlinks',
  '--relative-to', get_option('prefix') / get_option('bindir'),
  get_option('prefix') / get_option('libdir'), check: true).stdout().strip()

cllookahead_program = executable('cllookahead',
  'bit_budget.cpp',
  'console.cpp',
  'log_text.cpp',
  'main.cpp',
  'media/converters.cpp',
  'media/demuxer.cpp',
  'media/ffmpeg.cpp',
  'media/filter_graph.cpp',
  'media/halve.cpp',
  'media/muxer.cpp',
  'media/picture_format.cpp',
  'media/stream_plan.cpp',
  'media/tags.cpp',
  'media/timeline.cpp',
  'media/to_gstreamer.cpp',
  'media/video_reader.cpp',
  'options.cpp',
  'output.cpp',
  'pipeline.cpp',
  'plugins.cpp',
  'thumbnails.cpp',
  'transcode.cpp',
  'verbs/devices.cpp',
  'verbs/encode.cpp',
  'verbs/first_pass.cpp',
  'verbs/rates.cpp',
  'verbs/scenes.cpp',
  cpp_args: [
    # GCC 12 sees an overlap that cannot be when it inlines "text" + std::string.
    meson.get_compiler('cpp').get_supported_arguments('-Wno-restrict'),
    '-D__STDC_CONSTANT_MACROS',
    '-DCLLOOKAHEAD_VERSION="@0@"'.format(meson.project_version()),
    '-DCLLOOKAHEAD_PLUGINS_FROM_BINDIR="@0@"'.format(libdir_from_bindir / 'gstreamer-1.0'),
  ],
  dependencies: [common_dep, meta_dep, engine_dep, ffmpeg_deps],
  override_options: ['unity=on', 'unity_size=100'],
  install: true,
  install_rpath: '$ORIGIN' / libdir_from_bindir,
)

install_man('cllookahead.1')
