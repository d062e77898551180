#pragma once

#include <absl/functional/function_ref.h>

#include <memory>
#include <span>

#include "state/day_set.h"
#include "state/posting_buffer.h"
#include "state/store.h"

namespace tiermix {

// Every trade held, by day and seller: at once the window and the index from a seller to its
// buyers. Reads see the active buffer, the one being checkpointed, and the store.
class Postings {
 public:
  struct Query {
    Stretch stretch;
    DaySet days = DaySet::All();
  };

  explicit Postings(const Store& store) : store_(&store) {}

  PostingBuffer& active() { return *active_; }
  const PostingBuffer& active() const { return *active_; }

  // Calls `visit(index of the query, trade)` for the postings of `days` that each query takes in.
  // `days` are sorted, and leave out none between their ends that has postings. Sorted queries read
  // fastest. The trade's ids last only for the call. Thread-safe while nothing is filed.
  void Read(std::span<const Query> queries, std::span<const Day> days,
            absl::FunctionRef<void(size_t, const Trade&)> visit) const;

  // The buffer stays readable here until Thaw.
  std::shared_ptr<PostingBuffer> Freeze();
  void Thaw() { frozen_.reset(); }

 private:
  const Store* store_;
  std::unique_ptr<PostingBuffer> active_ = std::make_unique<PostingBuffer>();
  std::shared_ptr<const PostingBuffer> frozen_;
};

}  // namespace tiermix
