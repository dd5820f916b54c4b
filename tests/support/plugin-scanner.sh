#!/bin/sh
# Runs GStreamer's plugin scanner with ThreadSanitizer's runtime, which cannot be loaded later.
TSAN_OPTIONS=report_bugs=0 LD_PRELOAD=$TSAN_RUNTIME exec "$REAL_PLUGIN_SCANNER" "$@"
