// librdkafka uses C11's threads, which ThreadSanitizer does not see, and crashes on. In glibc they
// are pthreads underneath, so a build for that sanitizer links these in their place.

#include <pthread.h>
#include <threads.h>

#include <cerrno>
#include <memory>

namespace {

struct Start {
  thrd_start_t function;
  void* argument;
};

void* Run(void* given) {
  const std::unique_ptr<Start> start(static_cast<Start*>(given));
  start->function(start->argument);
  return nullptr;
}

int Outcome(int error) {
  return error == 0           ? thrd_success
         : error == ETIMEDOUT ? thrd_timedout
         : error == EBUSY     ? thrd_busy
                              : thrd_error;
}

pthread_mutex_t* Posix(mtx_t* mutex) { return reinterpret_cast<pthread_mutex_t*>(mutex); }
pthread_cond_t* Posix(cnd_t* condition) { return reinterpret_cast<pthread_cond_t*>(condition); }

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
int thrd_create(thrd_t* thread, thrd_start_t function, void* argument) {
  return Outcome(
      pthread_create(thread, nullptr, Run, std::make_unique<Start>(function, argument).release()));
}
int thrd_join(thrd_t thread, int* result) {
  if (result != nullptr) *result = 0;
  return Outcome(pthread_join(thread, nullptr));
}
int thrd_detach(thrd_t thread) { return Outcome(pthread_detach(thread)); }
int mtx_lock(mtx_t* mutex) { return Outcome(pthread_mutex_lock(Posix(mutex))); }
int mtx_trylock(mtx_t* mutex) { return Outcome(pthread_mutex_trylock(Posix(mutex))); }
int mtx_unlock(mtx_t* mutex) { return Outcome(pthread_mutex_unlock(Posix(mutex))); }
int cnd_wait(cnd_t* condition, mtx_t* mutex) {
  return Outcome(pthread_cond_wait(Posix(condition), Posix(mutex)));
}
int cnd_timedwait(cnd_t* condition, mtx_t* mutex, const timespec* until) {
  return Outcome(pthread_cond_timedwait(Posix(condition), Posix(mutex), until));
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
