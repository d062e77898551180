#pragma once

#include <memory>

#include "kafka/producer.h"
#include "sink/row_encoder.h"
#include "sink/table_writer.h"
#include "sink/topic_reader.h"

namespace tiermix {

// How many of a topic's partitions to spread rows over: `known`, or if that is 0, as many as keeps
// its keys where they are. A key that moved to an added partition would leave a stale row behind,
// and a tombstone for that could reach a reader after the new row.
int32_t RowSpread(const TopicReader& reader, const std::string& topic, int32_t known = 0);

// Sends each row under its buyer's id, and a tombstone for one with no totals.
void SendRows(const RowBlock& rows, const RowEncoder& encoder, kafka::Producer& producer,
              kafka::Producer::Topic topic, int32_t spread);

// The null id if `key` can be no buyer's.
Id BuyerOfKey(std::string_view key, Arena& arena);

// OpenTableWriter, for a topic.
std::unique_ptr<TableWriter> OpenTopicWriter(const OutputOptions& output, const TableShape& shape,
                                             const kafka::ClientOptions& client);

}  // namespace tiermix
