// Tells ThreadSanitizer how GLib and GStreamer order threads, since they are not built with it.
// Each function here takes the place of the library's own for every other library.
#include <dlfcn.h>
#include <gst/gst.h>
#include <sanitizer/tsan_interface.h>

// NOLINTNEXTLINE(bugprone-macro-parentheses): a function's name.
#define REAL(function)                                                                           \
  ([] {                                                                                          \
    static const auto real = reinterpret_cast<decltype(&function)>(dlsym(RTLD_NEXT, #function)); \
    return real;                                                                                 \
  }())

void g_mutex_lock(GMutex* mutex) {
  REAL(g_mutex_lock)(mutex);
  __tsan_acquire(mutex);
}

gboolean g_mutex_trylock(GMutex* mutex) {
  const gboolean locked = REAL(g_mutex_trylock)(mutex);
  if (locked) __tsan_acquire(mutex);
  return locked;
}

void g_mutex_unlock(GMutex* mutex) {
  __tsan_release(mutex);
  REAL(g_mutex_unlock)(mutex);
}

void g_cond_wait(GCond* condition, GMutex* mutex) {
  __tsan_release(mutex);
  REAL(g_cond_wait)(condition, mutex);
  __tsan_acquire(mutex);
}

gboolean g_cond_wait_until(GCond* condition, GMutex* mutex, gint64 end) {
  __tsan_release(mutex);
  const gboolean signalled = REAL(g_cond_wait_until)(condition, mutex, end);
  __tsan_acquire(mutex);
  return signalled;
}
