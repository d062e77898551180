#pragma once

#include <fmt/core.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "ingest/change_rules.h"
#include "ingest/decoder.h"
#include "ingest/key_reader.h"
#include "ingest/record_builder.h"

namespace tiermix::ingest {

// Takes a record from its bytes to its place in a chunk: Decode, Build, and Reject if either
// fails. Not thread-safe.
class RecordReader {
 public:
  // Both must outlive the reader. A source's readers share its `tables`.
  explicit RecordReader(const Stream& stream, TableChoice* tables = nullptr)
      : stream_(stream),
        own_tables_(stream),
        tables_(tables == nullptr ? own_tables_ : *tables),
        builder_(stream),
        rules_(stream, tables_, builder_),
        keys_(stream),
        changes_(stream.options().has_changes()),
        decoded_(stream.role_count()) {}

  // Call before each stretch of records. RecordBuilder::Prepare explains `known`.
  void Prepare(const Dialect& dialect, Instant now, RoleSet known) {
    if (!decoder_ || dialect != dialect_) {
      dialect_ = dialect;
      decoder_ = Decoder::Make(stream_, dialect);
    }
    builder_.Prepare(now, known, dialect);
    rules_.Prepare();
  }

  // `record` is followed by kRecordPadding readable bytes.
  bool Decode(std::string_view record) {
    decoded_.Clear();
    record_ = record;
    keyed_ = false;
    if (record.size() <= kMaxRecordBytes) return decoder_->Decode(record, decoded_, problem_);
    return problem_.Set("too_large",
                        fmt::format("The record is over {0} MiB, the limit. Of a line in a file, "
                                    "only about the first {0} MiB are kept here.",
                                    kMaxRecordBytes >> 20));
  }

  // In place of Decode, for a Kafka record that has no value.
  void DecodeTombstone();

  // After either, for a Kafka record. `key` is padded.
  void AddKafkaFields(std::string_view key, std::optional<Instant> time) {
    if (changes_ || decoded_.op != Op::kPlain ||
        (stream_.from_key() | stream_.from_timestamp()) != 0) {
      UseKafkaFields(key, time);
    }
  }

  // A change event may add any number of versions or seller records, even if one of its rows has
  // it rejected. The caller gives its position to a provisional letter, of which it may add one.
  Fate Build(Chunk& chunk) {
    const Fate fate = changes_ || decoded_.op != Op::kPlain
                          ? BuildChange(chunk)
                          : builder_.Add(decoded_.fields, {}, chunk, problem_);
    if (const auto letter = builder_.TakeLetter()) chunk.provisional[*letter].bytes = record_;
    return fate;
  }

  // The caller adds the position, and then calls StopIfTruncated.
  Rejected& Reject(std::string_view record, Chunk& chunk) {
    return chunk.rejected.emplace_back(Rejected{.stream = std::string(stream_.name()),
                                                .reason = std::string(problem_.reason),
                                                .message = std::move(problem_.message),
                                                .bytes = std::string(record)});
  }

  // The roles that the record decoded has a field for. None if its table is not followed.
  RoleSet Present() {
    return tables_.Judge(decoded_.table) == TableChoice::Verdict::kFollowed ? decoded_.Present()
                                                                            : 0;
  }
  // True if it is a row of a followed table that should have every field.
  bool IsWhole() const;

  // See ChangeRules::shared.
  bool shared() const { return rules_.shared(); }

  // See RecordBuilder::TakeNewest.
  Instant TakeNewest() { return builder_.TakeNewest(); }

  Fields& fields() { return decoded_.fields; }
  Problem& problem() { return problem_; }

 private:
  void UseKafkaFields(std::string_view key, std::optional<Instant> time);
  void DecodeKey(std::string_view key);
  Fate BuildChange(Chunk& chunk);

  const Stream& stream_;
  TableChoice own_tables_;
  TableChoice& tables_;
  Dialect dialect_;
  std::unique_ptr<Decoder> decoder_;
  RecordBuilder builder_;
  ChangeRules rules_;
  KeyReader keys_;
  bool changes_;

  // About the record being read.
  std::string_view record_;
  Decoded decoded_;
  bool keyed_ = false;
  DecodedKey key_;
  Problem problem_;
};

}  // namespace tiermix::ingest
