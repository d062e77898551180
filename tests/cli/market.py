"""A registry, topics and schemas, written to by Confluent's own serializers."""

import json
import subprocess
from datetime import UTC, datetime
from decimal import Decimal

from confluent_kafka.admin import AdminClient, NewTopic
from confluent_kafka.schema_registry import Schema, SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from live_job import QUICK, Daemon, finish
from recount import make_table, parse_records, parse_rows

NOON = datetime(2025, 6, 30, 12, tzinfo=UTC)
NOON_S = int(NOON.timestamp())
SELLERS_CSV = "seller_id,sale_level\n1,S1\n2,S2\n"
ANN = make_table({"ann": {"s1": (1, "2.5")}})


def record(name, **fields):
    listed = [{"name": field, "type": kind} for field, kind in fields.items()]
    return {"type": "record", "name": name, "fields": listed}


MONEY = {"type": "bytes", "logicalType": "decimal", "precision": 12, "scale": 2}
MILLIS = {"type": "long", "logicalType": "timestamp-millis"}
ORDER = record("shop.Order", buyer_id="string", seller_id=["null", "long"], ts=MILLIS, amount=MONEY)


def order(buyer, seller=1, amount="2.50"):
    return {"buyer_id": buyer, "seller_id": seller, "ts": NOON, "amount": Decimal(amount)}


class Market:
    """A test's topics and registry, and writers that use both."""

    def __init__(self, tiermix, topics, registry):
        self.tiermix, self.topics, self.registry = tiermix, topics, registry
        self.door = registry.open()
        self.client = SchemaRegistryClient({"url": registry.open().url})
        admin = AdminClient(topics.settings)
        finish(admin.create_topics([NewTopic(t, 1) for t in (topics.trades, topics.sellers)]))
        tiermix.write({"s.csv": SELLERS_CSV})

    def avro(self, schema, value, field=MessageField.VALUE):
        text = schema if isinstance(schema, Schema) else json.dumps(schema)
        return AvroSerializer(self.client, text)(value, SerializationContext("t", field))

    def protobuf(self, message, field=MessageField.VALUE):
        serializer = ProtobufSerializer(type(message), self.client)
        return serializer(message, SerializationContext("t", field))

    def trade(self, *values):
        self.topics.send(self.topics.trades, [(None, value) for value in values])

    def run(self, more="", status=0, sellers="s.csv", url=None):
        return self.tiermix(
            f"run --brokers {self.topics.brokers} --trades kafka:{self.topics.trades} "
            f"--sellers {sellers} --until-end --output - --set window.clock=event "
            f"output.dead_letter=dead.jsonl schema_registry.url={url or self.door.url} {more}",
            status,
        )

    def rows(self, more="", **options):
        return parse_rows(self.run(more, **options).stdout)

    def rows_with_seller_topic(self, more=""):
        return self.rows(more, sellers=f"kafka:{self.topics.sellers}")

    def dead_letters(self):
        path = self.tiermix.folder / "dead.jsonl"
        return parse_records(path.read_text()) if path.exists() else []

    def start(self):
        settings = f"{QUICK} http.listen= schema_registry.url={self.door.url}"
        return Daemon(self.tiermix, f"run {self.topics.job} --state st {settings}")


PROTOS = {
    "confluent/type/decimal.proto": """syntax = "proto3"; package confluent.type;
        message Decimal { bytes value = 1; uint32 precision = 2; int32 scale = 3; }""",
    "shop/party.proto": """syntax = "proto3"; package shop;
        message Party { repeated string tags = 1; fixed64 id = 2; }""",
    "shop/level.proto": """syntax = "proto3"; package shop;
        enum Level { S0 = 0; S1 = 1; S2 = 2; }""",
    "shop/events.proto": """syntax = "proto3"; package shop;
        import "confluent/type/decimal.proto";
        import "google/protobuf/timestamp.proto";
        import "google/protobuf/wrappers.proto";
        import "shop/level.proto";
        import "shop/party.proto";
        message SellerKey { int64 id = 1; }
        message Seller { int64 seller_id = 1; Level sale_level = 2; }
        message Order {
          message Viewed { Party buyer = 1; int64 seller_id = 2; int64 ts = 3; }
          message Paid {
            Party buyer = 1;
            google.protobuf.Int64Value seller_id = 2;
            google.protobuf.Timestamp ts = 3;
            confluent.type.Decimal amount = 4;
            map<string, string> notes = 5;
          }
        }""",
}


def compile_protos(tiermix, protos=PROTOS, main="shop/events.proto"):
    """Returns a function that makes a message by its name."""
    tiermix.write(protos)
    protoc = ["protoc", "--include_imports", "--descriptor_set_out=shop.desc", main]
    subprocess.run(protoc, cwd=tiermix.folder, check=True)
    pool = descriptor_pool.DescriptorPool()
    files = descriptor_pb2.FileDescriptorSet.FromString((tiermix.folder / "shop.desc").read_bytes())
    for file in files.file:
        pool.AddSerializedFile(file.SerializeToString())
    return lambda name, /, **fields: message_factory.GetMessageClass(
        pool.FindMessageTypeByName(f"shop.{name}")
    )(**fields)
