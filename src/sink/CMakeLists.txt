tiermix_library(sink
  PUBLIC tiermix_model
  PRIVATE tiermix_kafka tiermix_proto absl::strings simdjson::simdjson spdlog::spdlog)
