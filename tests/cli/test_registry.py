"""The schema registry: its keys, its credentials and its outages."""

import base64
import ssl
import subprocess

import pytest
from confluent_kafka.schema_registry import Schema
from confluent_kafka.serialization import MessageField

from live_job import wait_until
from market import (
    ANN,
    ORDER,
    compile_protos,
    order,
    record,
)
from recount import make_table


def test_a_registry_that_is_not_set_is_asked_for(market):
    market.trade(market.avro(ORDER, order("ann")))
    assert market.rows("schema_registry.url=") == {}
    assert "schema_registry.url" in market.dead_letters()[0]["message"]


def test_keys_of_every_kind_stand_for_the_seller(market):
    make = compile_protos(market.tiermix)
    in_json = market.client.register_schema("json", Schema('{"type":"object"}', "JSON"))
    frame = b"\0" + in_json.to_bytes(4)
    raw = b"\0" + market.client.register_schema("raw", Schema('"bytes"', "AVRO")).to_bytes(4)
    keys = [
        market.avro("long", 0, MessageField.KEY),
        market.avro("string", "1", MessageField.KEY),
        market.avro(record("Key", id=["null", "int"]), {"id": 2}, MessageField.KEY),
        market.protobuf(make("SellerKey", id=3), MessageField.KEY),
        frame + b'{"id":4}',
        raw + b"5",
        b"6",
    ]
    level = market.avro(record("Level", sale_level="string"), {"sale_level": "S1"})
    market.trade(*(market.avro(ORDER, order(f"b{n}", n)) for n in range(len(keys))))

    def rows_after(value):
        market.topics.send(market.topics.sellers, [(key, value) for key in keys])
        return market.rows_with_seller_topic("sellers.fields.seller=@key")

    for value, bucket in (level, "s1"), (frame + b'{"sale_level":"S2"}', "s2"), (None, "unrated"):
        assert rows_after(value) == make_table({f"b{n}": {bucket: (1, "2.5")} for n in range(7)})
    assert market.dead_letters() == []


@pytest.mark.parametrize(
    ("settings", "authorization"),
    [
        ("user=me schema_registry.password", f"Basic {base64.b64encode(b'me:right').decode()}"),
        ("token", "Bearer right"),
    ],
)
def test_credentials_come_from_the_environment_and_are_never_shown(
    market, monkeypatch, settings, authorization
):
    market.trade(market.avro(ORDER, order("ann")))
    url = market.registry.open(authorization=authorization).url
    more = f"schema_registry.{settings}=${{SECRET}}"
    monkeypatch.setenv("SECRET", "hunter2")
    refused = market.run(more, status=1, url=url).stderr
    assert "HTTP 401" in refused
    refused += market.run(status=2, url=url.replace("//", "//me:hunter2@")).stderr
    assert "hunter2" not in refused
    assert base64.b64encode(b"me:hunter2").decode() not in refused
    monkeypatch.setenv("SECRET", "right\n")
    assert market.rows(more, url=url) == ANN
    assert market.dead_letters() == []


def test_mutual_tls(market):
    def make_certificate(name, address, protection):
        line = (
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -days 2 "
            f"-subj /CN={name} -addext subjectAltName=IP:{address} {protection} "
            f"-keyout {name}.key -out {name}.pem"
        )
        subprocess.run(line.split(), cwd=market.tiermix.folder, check=True, capture_output=True)
        return [market.tiermix.folder / f"{name}.{kind}" for kind in ("pem", "key")]

    client, _ = make_certificate("client", "127.0.0.1", "-passout pass:sesame")

    def serve(name, address):
        tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=client)
        tls.verify_mode = ssl.CERT_REQUIRED
        tls.load_cert_chain(*make_certificate(name, address, "-nodes"))
        return market.registry.open(tls=tls).url

    market.trade(market.avro(ORDER, order("ann")))
    url, misnamed = serve("server", "127.0.0.1"), serve("other", "127.0.0.2")
    mine = "schema_registry.cert_file=client.pem schema_registry.key_file=client.key"
    assert "key_password" in market.run(mine, status=2, url=url).stderr
    mine += " schema_registry.key_password=sesame"
    assert "not trusted" in market.run(mine, status=1, url=url).stderr
    trust = "schema_registry.ca_file"
    assert "another host" in market.run(f"{mine} {trust}=other.pem", 1, url=misnamed).stderr
    assert market.rows(f"{mine} {trust}=server.pem", url=url) == ANN


def test_a_replica_stands_in_for_one_that_fails(market):
    market.trade(market.avro(ORDER, order("ann")))
    market.door.fault = 503, "Down"
    assert market.rows(url=f"{market.door.url},{market.registry.open().url}") == ANN


def test_an_outage_holds_records_back_and_loses_none(market):
    topics = market.topics
    market.trade(market.avro(ORDER, order("ann")))
    daemon = market.start()
    topics.await_table(make_table({"ann": {"unrated": (1, "2.5")}}))

    market.door.close()
    newer = ORDER | {"fields": ORDER["fields"][::-1]}
    market.trade(market.avro(newer, order("bob")), market.avro(ORDER, order("cat")))
    daemon.await_log("Waiting for the schema registry")
    topics.send(topics.sellers, [("1", '{"seller_id":1,"sale_level":"S1"}')])
    topics.await_table(ANN)  # The rest of the job goes on.
    daemon.stop()

    market.door = door = market.registry.open()
    door.fault = "hang"
    daemon = market.start()
    wait_until(lambda: door.asked)
    daemon.stop()

    door.fault = 500, {"error_code": 50001}
    daemon = market.start()
    for fault in (404, "<html>No such host</html>"), (200, "<html>Sign in</html>"), None:
        asked = len(door.asked)
        wait_until(lambda asked=asked: len(door.asked) > asked)
        door.fault = fault
    topics.await_table(make_table({b: {"s1": (1, "2.5")} for b in ("ann", "bob", "cat")}))
    daemon.stop()
    assert topics.read(topics.dead_letters) == []
