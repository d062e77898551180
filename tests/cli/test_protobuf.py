"""Protobuf by a registry's schema, a .proto or a descriptor set."""

import pytest
from confluent_kafka.serialization import MessageField
from google.protobuf.proto import serialize_length_prefixed

from market import ANN, NOON_S, PROTOS, SELLERS_CSV, compile_protos
from recount import make_table, parse_rows


def write_protobuf(tiermix, messages):
    with (tiermix.folder / "t.pb").open("wb") as file:
        for message in messages:
            serialize_length_prefixed(message, file)


def paid_orders(make):
    def paid(seller, cents):
        amount = {"value": cents.to_bytes(2, signed=True), "scale": 2}
        fields = {"buyer": {"id": 7, "tags": ["a"]}, "ts": {"seconds": NOON_S}, "notes": {"k": "v"}}
        return make("Order.Paid", seller_id=seller, amount=amount, **fields)

    return [paid({"value": 1}, 1999), paid({"value": 2}, -250), paid(None, 128), paid({}, 1)]


def test_protobuf_with_references_message_indexes_and_keys(market):
    make = compile_protos(market.tiermix)
    market.registry.proto_texts = {n: text for n, text in PROTOS.items() if "level" not in n}
    viewed = make("Order.Viewed", buyer={"id": 7}, seller_id=1, ts=NOON_S)
    market.trade(*map(market.protobuf, [viewed, *paid_orders(make)]))

    def seller(number, level):
        key = market.protobuf(make("SellerKey", id=number), MessageField.KEY)
        return key, level and market.protobuf(make("Seller", seller_id=number, sale_level=level))

    changes = [seller(0, "S2"), seller(1, "S0"), seller(2, "S1"), seller(2, None)]
    market.topics.send(market.topics.sellers, changes)
    rows = market.rows_with_seller_topic("trades.fields.buyer=buyer.id trades.message=Paid")
    assert rows == make_table(
        {"7": {"s0": (1, "19.99"), "s2": (1, "0.01"), "unrated": (2, "-1.22")}}
    )
    assert market.dead_letters() == []


@pytest.mark.parametrize("schema", ["shop/events.proto", "shop.desc"])
def test_protobuf_by_a_schema_in_a_file(tiermix, schema):
    write_protobuf(tiermix, paid_orders(compile_protos(tiermix)))
    tiermix.write({"s.csv": SELLERS_CSV})
    line = f"run --trades t.pb --sellers s.csv --set trades.schema={schema}"
    assert "one of: shop.SellerKey, shop.Seller, shop.Order" in tiermix(line, 2).stderr
    done = tiermix(f"{line} trades.message=Order.Paid trades.fields.buyer=buyer.id")
    assert parse_rows(done.stdout) == make_table(
        {"7": {"s1": (1, "19.99"), "s2": (1, "-2.5"), "unrated": (2, "1.29")}}
    )


OLD_PROTOS = {
    "shop/service.proto": """syntax = "proto3"; package shop; import "shop/events.proto";
        message Request { int32 page = 1; }""",
    "shop/events.proto": """syntax = "proto2"; package shop;
        import "google/protobuf/descriptor.proto";
        import "google/type/money.proto";
        extend google.protobuf.FieldOptions { optional bool private = 50000; }
        message Order {
          oneof buyer_id {
            string name = 1 [(private) = true];
            sint64 number = 2 [default = 9];
          }
          optional sfixed32 seller_id = 3;
          optional uint32 pay_cnt = 4 [default = 2];
          optional group Note = 5 { optional string text = 1; }
          required fixed64 ts = 6;
          optional google.type.Money amount = 7;
          repeated int32 items = 8 [packed = true];
          // A map, as a registry spells it.
          repeated TagsEntry tags = 9;
          message TagsEntry {
            option map_entry = true;
            optional string key = 1;
            optional string value = 2;
          }
        }""",
}


@pytest.mark.parametrize("schema", ["shop/service.proto", "shop.desc"])
def test_proto2_with_defaults_groups_and_imports(tiermix, schema):
    money = tiermix.folder / "google/type/money.proto"
    tiermix.write(
        {
            "s.csv": SELLERS_CSV,
            money: """syntax = "proto3"; package google.type;
        message Money { string currency_code = 1; int64 units = 2; int32 nanos = 3; }""",
        }
    )
    make = compile_protos(tiermix, OLD_PROTOS, "shop/service.proto")
    money.unlink()  # It is built in.
    usual = {"ts": NOON_S, "note": {"text": "x"}, "items": [1, 300], "tags": {"k": "v"}}
    write_protobuf(
        tiermix,
        [
            make("Order", name="ann", seller_id=1, amount={"units": 3, "nanos": 10**7}, **usual),
            make("Order", number=-5, pay_cnt=0, amount={"nanos": -5 * 10**8}, **usual),
        ],
    )
    done = tiermix(
        f"run --trades t.pb --sellers s.csv --set trades.schema={schema} trades.message=Order"
    )
    assert parse_rows(done.stdout) == make_table(
        {"ann": {"s1": (2, "3.01")}, "-5": {"unrated": (0, "-0.5")}}
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('edition = "2023"; message T {}', "an edition of Protobuf"),
        ('syntax = "proto3";\nmessage T { int32 a; }', "t.proto:2"),
        ("message T {" * 100 + "}" * 100, "over 64 deep"),
        ("option (o) = {" + "a <" * 100 + ">" * 100 + "};", "over 64 deep"),
        ('syntax = "\\x99";', "\\x99"),
        ('import "id.proto"; message T { optional Id buyer_id = 1; }', "does not define Id"),
        ("message T { optional int32 customer = 1; }", 'It has: "customer"'),
    ],
    ids=["edition", "syntax", "nesting", "option", "bytes", "import", "field"],
)
def test_a_proto_that_cannot_be_used_says_why(tiermix, text, cause):
    tiermix.write({"t.proto": text, "t.pb": "\0", "s.csv": SELLERS_CSV})
    line = "run --trades t.pb --sellers s.csv --set trades.schema=t.proto"
    assert cause in tiermix(line, 2).stderr


ORDER = 'syntax = "proto3"; package shop; message Order { %s }'
PAID = "message Paid { string buyer_id = 1; int64 seller_id = 2; int64 ts = 3; string amount = 4; }"
MAP = "map<string, string> tags = 1;"
SPELLED_OUT_MAP = """repeated TagsEntry tags = 1;
    message TagsEntry { option map_entry = true; string key = 1; string value = 2; }"""


def send_paid(market, members, index):
    """Sends Ann's trade as the nested message at `index` of an Order that has these members."""
    make = compile_protos(market.tiermix, {"o.proto": ORDER % PAID}, "o.proto")
    market.registry.proto_texts = {"o.proto": ORDER % members}
    frame = market.protobuf(make("Order"))[:5] + bytes(2 * n for n in (2, 0, index))
    paid = make("Order.Paid", buyer_id="ann", seller_id=1, ts=NOON_S, amount="2.5")
    market.trade(frame + paid.SerializeToString())


@pytest.mark.parametrize(
    ("members", "index"),
    [(MAP + PAID, 0), (MAP + PAID, 1), (SPELLED_OUT_MAP + PAID + "message Viewed {}", 1)],
    ids=["java", "python", "spelled-out"],
)
def test_a_message_below_a_map_is_found_however_its_writer_counts(market, members, index):
    send_paid(market, members, index)
    assert market.rows("trades.message=Paid") == ANN


def test_a_message_index_that_fits_two_messages_is_rejected(market):
    send_paid(market, MAP + "message Viewed {}" + PAID, 1)
    market.run("trades.message=Paid")
    [letter] = market.dead_letters()
    assert "above their parent's map<> fields" in letter["message"]
