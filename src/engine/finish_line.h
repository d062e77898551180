#pragma once

#include <vector>

#include "engine/job_options.h"
#include "kafka/admin.h"

namespace tiermix {

// Where --until-end stops a job of several tasks, wherever they run: when the group's offsets have
// passed what the sources held at the start, and every parcel has been read.
class FinishLine {
 public:
  explicit FinishLine(const JobOptions& options);

  bool Crossed() const;

 private:
  const JobOptions& options_;
  // A parcel is there before its transaction's marker is.
  kafka::Admin uncommitted_;
  std::vector<TopicOffset> source_ends_;
};

}  // namespace tiermix
