#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "model/batch.h"
#include "model/row.h"

namespace tiermix {

// One flush. Readers see all of it or none.
struct Transaction {
  std::vector<RowBlock> rows;  // A row with no totals is a tombstone. No buyer is in it twice.
  std::vector<std::string> journal;  // At least one message, each under 1 MB.
  std::vector<Parcel> parcels;
  std::vector<Rejected> dead_letters;
  std::vector<TopicOffset> offsets;  // For lag tools, and for a split job's --until-end.
};

// Where the last journal message of a transaction landed.
struct Receipt {
  int64_t next_offset = 0;
  std::optional<Instant> broker_time;
};

struct JournalMessage {
  int64_t offset = 0;
  Instant time;
  std::string_view bytes;
};

using RecordVisitor = absl::FunctionRef<void(std::string_view key, std::string_view value)>;

// The committed contents of a task's journal. Reading disturbs nothing.
class JournalReader {
 public:
  struct Extent {
    int64_t begin = 0;
    int64_t end = 0;
  };

  virtual ~JournalReader() = default;

  // The offsets that retention has left. Some hold no message.
  virtual Extent JournalExtent() = 0;

  // Visits messages from `offset` to the present end, or until `visit` returns false.
  virtual void ReadJournal(int64_t offset,
                           absl::FunctionRef<bool(const JournalMessage&)> visit) = 0;
};

// A task's part of its job's topics, held exclusively: earlier holders are fenced, and their open
// transactions settled. Any call throws Interrupted if the outcome is unknown or the hold is lost;
// the object is then of no further use. Commit may run on another thread than CheckHeld.
class JobLog : public JournalReader {
 public:
  // Blocks until committed. The last journal message is written after all else has been accepted,
  // so that its time is the commit's.
  virtual Receipt Commit(const Transaction& transaction) = 0;

  // Visits the output topic's committed records, in order for each key. A tombstone has no value.
  virtual void ReadOutput(RecordVisitor visit) = 0;

  // True if the output topic holds no record of any of the task's buyers.
  virtual bool OutputIsEmpty() = 0;

  // From now on rows are spread over the output topic's first `partitions`,
  // or, given 0, over those that its rows are in. Returns how many that is.
  virtual int32_t SpreadRows(int32_t partitions) { return partitions; }

  // Cheap; for an idle holder to notice that it has lost the task.
  virtual void CheckHeld() = 0;
};

}  // namespace tiermix
