# These load the plugins into stock programs, which have no sanitizer runtime.
if get_option('b_sanitize') != 'none'
  subdir_done()
endif

# Debian's own Python, since that is the one with PyGObject.
tools_python = find_program('/usr/bin/python3', 'python3')

tools_env = test_env
tools_env.set('EXAMPLE_PROGRAMS', meson.project_build_root() / 'examples')

tools_tests = {
  'bin_routes': [], 'bins': [], 'bits': [], 'caps_changes': [], 'docs': [], 'editing': [],
  'embedding': [], 'first_pass': [], 'footage': [], 'layers': [], 'log_files': [],
  'rate_control': [], 'tuning_file': [],
}
if get_option('examples').allowed()
  tools_tests += {'examples': example_programs}
endif

if is_variable('cllookahead_program')
  tools_env.prepend('PATH', meson.project_build_root() / 'tools/cllookahead')
  plugins += cllookahead_program
  tools_tests += {'program': [], 'program_encode': [], 'program_kinds': []}
endif

foreach name, programs : tools_tests
  test(name.replace('_', '-'), tools_python, args: files('test_@0@.py'.format(name)),
    env: tools_env, depends: [plugins, programs], suite: 'tools', timeout: 600,
    priority: name in ['rate_control', 'program_kinds', 'first_pass', 'examples'] ? 1 : 0)
endforeach
