tiermix_library(ingest
  PUBLIC tiermix_model tiermix_proto tiermix_schema
  PRIVATE tiermix_kafka absl::flat_hash_map absl::flat_hash_set absl::inlined_vector absl::strings
          simdjson::simdjson spdlog::spdlog PkgConfig::xxhash PkgConfig::zlib PkgConfig::libzstd)
