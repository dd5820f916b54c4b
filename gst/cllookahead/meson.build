# Puts the public headers under their installed names, <gst/cllookahead/...>, in the build folder,
# so that the examples compile unchanged before and after installation.
foreach header : meta_headers
  configure_file(input: header, output: '@PLAINNAME@', copy: true)
endforeach
