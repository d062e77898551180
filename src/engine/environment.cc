#include "engine/environment.h"

#include <sys/resource.h>
#include <unistd.h>

#include <future>
#include <thread>

#include "base/errors.h"
#include "ingest/inbox.h"
#include "ingest/open_input.h"
#include "sink/kafka_job_log.h"
#include "sink/topics.h"

namespace tiermix {
namespace {

bool HasPipe(const StreamOptions& stream) {
  return std::ranges::any_of(stream.sources, [](const std::string& source) {
    return source == "-" || (!IsTopic(source) && std::filesystem::is_other(source));
  });
}

class OwnThread final : public Background {
 public:
  explicit OwnThread(std::function<void()> work)
      : result_(std::async(std::launch::async, std::move(work))) {}

  bool Done() override { return result_.wait_for(Duration(0)) == std::future_status::ready; }
  void Wait() override { result_.get(); }

 private:
  std::future<void> result_;
};

}  // namespace

void Environment::Give(Orders orders) {
  running_ = orders.running;
  const std::scoped_lock lock(mutex_);
  orders_ = std::move(orders);
}

Orders Environment::orders() const {
  const std::scoped_lock lock(mutex_);
  return orders_;
}

Instant Environment::AskBrokerTime() { return ReadBrokerClock(options_.kafka, options_.name); }

void Environment::Sleep(Duration duration) { std::this_thread::sleep_for(duration); }

std::unique_ptr<Background> Environment::Start(Priority priority, std::function<void()> work) {
  return std::make_unique<OwnThread>([priority, work = std::move(work)] {
    constexpr int kNicest = 19;  // On Linux it is the thread's own.
    if (priority == Priority::kLow) setpriority(PRIO_PROCESS, static_cast<id_t>(gettid()), kNicest);
    work();
  });
}

InputContext Environment::Context(const Bookmarks& bookmarks, const Workers& workers,
                                  size_t buffer_bytes) {
  return {.shape = options_.shape,
          .kafka = options_.kafka,
          .job_name = options_.name,
          .workers = workers,
          .clock = clock(),
          .bookmarks = bookmarks,
          .keep_ledger = !options_.state.dir.empty(),
          .buffer_bytes = buffer_bytes};
}

std::unique_ptr<Input> Environment::OpenInput(const Bookmarks& bookmarks, const Workers& workers) {
  static std::atomic<bool> pipe_opened = false;  // A task may leave this process and come back.
  if (options_.shape.share.leads() &&
      (HasPipe(options_.ingest.trades) || HasPipe(options_.ingest.sellers)) &&
      pipe_opened.exchange(true)) {
    throw Failure(
        "The job was interrupted while reading a pipe, which cannot be read again. Run the same "
        "command with the same input: what was counted will not count twice.");
  }
  return tiermix::OpenInput(options_.ingest, Context(bookmarks, workers, limits().ingest_bytes));
}

std::unique_ptr<Inbox> Environment::OpenInbox(const Bookmarks& bookmarks, const Workers& workers) {
  return tiermix::OpenInbox(ShuffleTopic(options_.name),
                            Context(bookmarks, workers, limits().ingest_bytes / 2));
}

std::unique_ptr<JournalReader> Environment::OpenJournal() {
  return OpenJournalReader(options_.kafka, options_.name, options_.shape.share.task);
}

std::unique_ptr<JobLog> Environment::AcquireLog(const std::stop_token& stop) {
  const Orders given = orders();
  return AcquireJobLog({.client = options_.kafka,
                        .name = options_.name,
                        .seat_id = given.seat_id,
                        .seat_lost = given.seat_lost,
                        .shape = options_.shape,
                        .output = options_.output,
                        .threads = options_.threads,
                        .buffer_bytes = limits().producer_bytes},
                       stop);
}

}  // namespace tiermix
