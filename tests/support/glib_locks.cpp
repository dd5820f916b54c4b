// Tells ThreadSanitizer how GLib's locks order threads, since GLib is not built with it. Each
// function here takes the place of GLib's own for every other library.
#include <dlfcn.h>
#include <glib.h>
#include <pthread.h>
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

// A recursive mutex is one of pthreads, but races.supp hides the calls that GLib makes.
static pthread_mutex_t* native_mutex(GRecMutex* mutex) {
  if (g_atomic_pointer_get(&mutex->p) == nullptr) {  // A static one is made at its first use.
    GRecMutex made;
    g_rec_mutex_init(&made);
    if (!g_atomic_pointer_compare_and_exchange(&mutex->p, nullptr, made.p))
      g_rec_mutex_clear(&made);
  }
  return static_cast<pthread_mutex_t*>(g_atomic_pointer_get(&mutex->p));
}

void g_rec_mutex_lock(GRecMutex* mutex) {
  g_assert_true(pthread_mutex_lock(native_mutex(mutex)) == 0);
}

gboolean g_rec_mutex_trylock(GRecMutex* mutex) {
  return pthread_mutex_trylock(native_mutex(mutex)) == 0;
}

void g_rec_mutex_unlock(GRecMutex* mutex) {
  g_assert_true(pthread_mutex_unlock(native_mutex(mutex)) == 0);
}
