# Puts the public headers under their installed names, <gst/cllookahead/...>, in the build folder,
# so that the examples compile unchanged before and after installation.
header_copies = []
foreach header : meta_headers
  header_copies += import('fs').copyfile(header)
endforeach
