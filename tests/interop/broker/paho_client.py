"""paho-mqtt as a client of a broker on loopback.

usage: paho_client.py PORT LEVEL pub TOPIC    publishes at each QoS, with a user property in 5.0
       paho_client.py PORT LEVEL sub COUNT    prints that many messages, of any topic
"""

import sys

from paho.mqtt.client import CallbackAPIVersion, Client, MQTTMessage, MQTTProtocolVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties


def publish(client: Client, topic: str) -> None:
    properties = None
    if client.protocol == MQTTProtocolVersion.MQTTv5:
        properties = Properties(PacketTypes.PUBLISH)
        properties.UserProperty = ("unit", "kW")
    for qos in range(3):
        sent = client.publish(topic, f"café{qos}", qos, properties=properties)
        while not sent.is_published():
            step(client)


def subscribe(client: Client, count: int) -> None:
    messages: list[MQTTMessage] = []
    client.on_message = lambda _client, _data, message: messages.append(message)
    client.subscribe("#", qos=2)
    while len(messages) < count:
        step(client)
    for message in messages:
        pairs: list[tuple[str, str]] = getattr(message.properties, "UserProperty", [])
        print(message.topic, message.qos, message.payload.decode(), *map(":".join, pairs))


def step(client: Client) -> None:
    if error := client.loop():
        sys.exit(f"the connection ended: {error!r}")


def main(port: str, level: str, role: str, argument: str) -> None:
    protocol = MQTTProtocolVersion(int(level))
    # Without this, a refused client would try an older version.
    client = Client(
        CallbackAPIVersion.VERSION2, f"paho-{level}-{role}", protocol=protocol, reconnect_on_failure=False
    )
    client.connect("127.0.0.1", int(port))
    while not client.is_connected():
        step(client)
    if role == "pub":
        publish(client, argument)
    else:
        subscribe(client, int(argument))
    client.disconnect()


if __name__ == "__main__":
    main(*sys.argv[1:])
