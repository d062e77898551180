#pragma once

#include <cstddef>
#include <memory>
#include <stop_token>
#include <string>

#include "kafka/admin.h"
#include "model/table_shape.h"
#include "sink/job_log.h"
#include "sink/options.h"

namespace tiermix {

struct JobLogOptions {
  kafka::ClientOptions client;
  std::string name;
  // The seat by which this process holds the task: its id in the group, and what says it is lost.
  std::string seat_id;
  std::stop_token seat_lost;
  TableShape shape;
  // The target must be a topic. Dead letters are written only if they go to a topic too.
  OutputOptions output;
  size_t threads = 0;  // That encode and send rows; 0 for one a core.
  // The memory for records not yet acknowledged, librdkafka's overhead included.
  size_t buffer_bytes = size_t{64} << 20;
};

// Creates the job's missing topics, and fences the task's earlier holders. Returns null if stopped
// first. Throws Interrupted if it is worth trying again.
std::unique_ptr<JobLog> AcquireJobLog(const JobLogOptions& options, const std::stop_token& stop);

// Joins no group, fences nobody and creates nothing. Throws Failure if the job has no journal.
std::unique_ptr<JournalReader> OpenJournalReader(const kafka::ClientOptions& client,
                                                 const std::string& job_name, uint32_t task = 0);

// The first task's, or null if the job has none. `admin` must outlive it.
std::unique_ptr<JournalReader> FindLeadJournal(const kafka::Admin& admin,
                                               const std::string& job_name);

}  // namespace tiermix
