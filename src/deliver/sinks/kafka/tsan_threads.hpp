#pragma once

// librdkafka uses C11 threads, which ThreadSanitizer does not see: it crashes in a thread that it did not start.
// These definitions replace glibc's with calls that it intercepts. For one source file to include.
#ifdef __SANITIZE_THREAD__

#include <cerrno>
#include <cstdint>
#include <memory>
#include <utility>

#include <pthread.h>
#include <threads.h>

namespace outbox::deliver::c11 {

inline int result(int error) { return error == 0 ? thrd_success : error == ETIMEDOUT ? thrd_timedout : thrd_error; }
// In glibc the two families have the same layout.
inline pthread_mutex_t* posix(mtx_t* mutex) { return reinterpret_cast<pthread_mutex_t*>(mutex); }
inline pthread_cond_t* posix(cnd_t* condition) { return reinterpret_cast<pthread_cond_t*>(condition); }

extern "C" {

int thrd_create(thrd_t* thread, thrd_start_t function, void* argument) {
  using Start = std::pair<thrd_start_t, void*>;
  const auto run = [](void* given) {
    const std::unique_ptr<Start> start(static_cast<Start*>(given));
    return reinterpret_cast<void*>(static_cast<std::intptr_t>(start->first(start->second)));
  };
  return result(pthread_create(thread, nullptr, run, new Start(function, argument)));
}

int thrd_join(thrd_t thread, int* code) {
  void* returned = nullptr;
  const int error = pthread_join(thread, &returned);
  if (code) *code = static_cast<int>(reinterpret_cast<std::intptr_t>(returned));
  return result(error);
}

int mtx_lock(mtx_t* mutex) { return result(pthread_mutex_lock(posix(mutex))); }
int mtx_unlock(mtx_t* mutex) { return result(pthread_mutex_unlock(posix(mutex))); }
void mtx_destroy(mtx_t* mutex) { pthread_mutex_destroy(posix(mutex)); }
int cnd_wait(cnd_t* condition, mtx_t* mutex) { return result(pthread_cond_wait(posix(condition), posix(mutex))); }
int cnd_timedwait(cnd_t* condition, mtx_t* mutex, const timespec* deadline) {
  return result(pthread_cond_timedwait(posix(condition), posix(mutex), deadline));
}

// The library itself is not instrumented, so its atomic reference counts look like races.
const char* __tsan_default_suppressions() { return "race:librdkafka.so\ndeadlock:librdkafka.so\n"; }
}

}  // namespace outbox::deliver::c11

#endif
