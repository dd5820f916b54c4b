subdir('lib/common')
subdir('lib/meta')

# Each element's folder adds to these, and has its line in plugin.cpp.
plugin_parts = {}
plugin_deps = [common_dep, meta_dep, gst_base_dep]
# gst-inspect-1.0 --exists takes a plugin for missing if its version is below GStreamer's own.
gst_series = gst_dep.version().split('.')
plugin_version_arg = '-DCLLOOKAHEAD_VERSION="@0@.@1@.0+@2@"'.format(
  gst_series[0], gst_series[1], meson.project_version())
plugin_args = []

# A plugin brings its own C++ runtime. Where GStreamer loads libunwind after an application has
# loaded libstdc++, the shared one throws with one unwinder and resumes with the other, and crashes.
# The sanitizers must intercept the shared one.
plugin_link_args = ['-Wl,--version-script=' + meson.current_source_dir() / 'plugin.map']
if get_option('b_sanitize') == 'none'
  plugin_link_args += ['-static-libstdc++', '-static-libgcc']
endif
plugin_options = {
  'link_args': plugin_link_args,
  'link_depends': files('plugin.map'),
  'gnu_symbol_visibility': 'inlineshidden',
  'install': true,
  'install_dir': plugins_dir,
  'install_rpath': '$ORIGIN/..',
}

subdir('lib/neighbours')
subdir('lib/stream')
subdir('lookahead')
subdir('log')
subdir('motion')
subdir('overlay')
subdir('firstpass')
subdir('ratecontrol')

# A library a folder, so that a unity build joins only files that belong together.
part_libs = []
foreach name, sources : plugin_parts
  part_libs += static_library(name, sources, dependencies: plugin_deps,
    gnu_symbol_visibility: 'inlineshidden')
endforeach

cllookahead_plugin = shared_module('gstcllookahead', 'plugin.cpp',
  link_whole: part_libs,
  cpp_args: [plugin_version_arg, plugin_args],
  dependencies: plugin_deps,
  kwargs: plugin_options,
)

# What a test that loads the plugins depends on.
plugins = [cllookahead_plugin]

subdir('lib/encode')
subdir('lib/bin')
subdir('x264')
subdir('x265')
