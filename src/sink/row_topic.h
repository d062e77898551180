#pragma once

#include <memory>

#include "kafka/producer.h"
#include "sink/row_encoder.h"
#include "sink/table_writer.h"

namespace tiermix {

// Sends each row under its buyer's id, and a tombstone for one with no totals.
void SendRows(const RowBlock& rows, const RowEncoder& encoder, kafka::Producer& producer,
              kafka::Producer::Topic topic);

// The null id if `key` can be no buyer's.
Id BuyerOfKey(std::string_view key, Arena& arena);

// OpenTableWriter, for a topic.
std::unique_ptr<TableWriter> OpenTopicWriter(const OutputOptions& output, const TableShape& shape,
                                             const kafka::ClientOptions& client);

}  // namespace tiermix
