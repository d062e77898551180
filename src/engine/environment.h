#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>

#include "base/clock.h"
#include "base/workers.h"
#include "engine/job_limits.h"
#include "engine/job_options.h"
#include "engine/orders.h"
#include "ingest/input.h"
#include "sink/job_log.h"

namespace tiermix {

struct InputContext;

// Work that goes on beside the run loop. Destroying it waits for it.
class Background {
 public:
  virtual ~Background() = default;

  virtual bool Done() = 0;
  // Rethrows what the work threw. Call it once.
  virtual void Wait() = 0;
};

enum class Priority : uint8_t { kNormal, kLow };

// All that a job takes from the world, but for its disk. The crash simulation overrides it.
class Environment {
 public:
  // `options` must outlive it.
  explicit Environment(const JobOptions& options)
      : options_(options), process_limits_(Limits::For(options.state.memory_bytes)) {}
  virtual ~Environment() = default;

  const JobOptions& options() const { return options_; }
  // The task's share of them, which changes as others come and go.
  Limits limits() const { return process_limits_.SharedBy(running_, options_.shape.share.tasks); }
  Limits& process_limits() { return process_limits_; }

  // These two are for any thread.
  void Give(Orders orders);
  Orders orders() const;

  virtual const Clock& clock() { return clock_; }
  // For a job with no journal to tell it. It writes to the cluster, so it is for rare use.
  virtual Instant AskBrokerTime();
  virtual void Sleep(Duration duration);
  virtual std::unique_ptr<Background> Start(Priority priority, std::function<void()> work);

  virtual std::unique_ptr<Input> OpenInput(const Bookmarks& bookmarks, const Workers& workers);
  virtual std::unique_ptr<Inbox> OpenInbox(const Bookmarks& bookmarks, const Workers& workers);
  virtual std::unique_ptr<JournalReader> OpenJournal();
  // Under orders to hold the task. Null if stopped first.
  virtual std::unique_ptr<JobLog> AcquireLog(const std::stop_token& stop);

 private:
  InputContext Context(const Bookmarks& bookmarks, const Workers& workers, size_t buffer_bytes);

  const JobOptions& options_;
  Limits process_limits_;
  Clock clock_;
  mutable std::mutex mutex_;
  Orders orders_;
  std::atomic<size_t> running_ = 1;
};

}  // namespace tiermix
