#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "kafka/admin.h"
#include "kafka/consumer.h"
#include "sink/job_log.h"

namespace tiermix {

// Reads back what a job has committed, up to where a topic ends when the call is made.
class TopicReader {
 public:
  // Returns whether to go on.
  using Visit = absl::FunctionRef<bool(const kafka::Event&)>;

  // With kUncommitted, a read waits for transactions that are open at its start to be settled.
  TopicReader(const kafka::ClientOptions& client, kafka::Isolation isolation);
  // Spares a client. `admin` must outlive the reader.
  explicit TopicReader(const kafka::Admin& admin) : admin_(admin) {}

  // Up to the end of `range`. The consumer is of that topic, and is left with nothing assigned.
  void ReadPartition(kafka::Consumer& consumer, const std::string& topic, int32_t partition,
                     kafka::Watermarks range, Visit visit) const;

  // Every partition, from its beginning.
  void ReadAll(const std::string& topic, Visit visit) const;
  // The same, as keys and values. What is null is empty.
  void ReadRecords(const std::string& topic, RecordVisitor visit) const;

  const kafka::Admin& admin() const { return admin_; }

 private:
  // `ranges` is by partition.
  void Read(kafka::Consumer& consumer, const std::string& topic,
            const std::vector<kafka::Watermarks>& ranges, Visit visit) const;

  std::optional<kafka::Admin> own_admin_;
  const kafka::Admin& admin_;
};

}  // namespace tiermix
