#!/usr/bin/env python3
"""Record mosquitto and its command-line clients on loopback, into the .hex files beside this one.

Each file is one connection, both directions, a packet to a line. Needs mosquitto, mosquitto_pub
and mosquitto_sub (Debian: mosquitto, mosquitto-clients).
"""

import select
import shlex
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

HOST = "127.0.0.1"
TIMEOUT = 10
VERSIONS = {"v3_1": "mqttv31", "v3_1_1": "mqttv311", "v5": "mqttv5"}

# A name, a command, and the options that only 5.0 takes. The subscriber gets the retained messages.
CLIENTS = [
    (
        "publisher",
        "mosquitto_pub -i meter-12 -u meter -P example -q 1 -r -t plant/meter-12/power -m 42.0"
        " --will-topic plant/meter-12/status --will-payload offline --will-qos 1 --will-retain",
        "-D publish message-expiry-interval 180 -D publish user-property unit kW"
        " -D will will-delay-interval 30",
    ),
    (
        "publisher-qos2",
        "mosquitto_pub -i café -q 2 -r -t plant/café/température -m 21.5",
        "-D publish content-type text/plain -D publish response-topic replies/café"
        " -D publish correlation-data 17",
    ),
    (
        # It stays long enough to send one PINGREQ, then says "Timed out" and leaves.
        "subscriber",
        "mosquitto_sub -i dashboard -q 2 -t plant/# -U old/+ -k 5 -W 7",
        "-D subscribe subscription-identifier 7 -D connect session-expiry-interval 60",
    ),
]


@contextmanager
def running(command: list[str]) -> Iterator[None]:
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        try:
            yield
        finally:
            process.kill()


@contextmanager
def broker() -> Iterator[int]:
    with socket.create_server((HOST, 0)) as probe:
        port: int = probe.getsockname()[1]
    with tempfile.NamedTemporaryFile("w", suffix=".conf") as config:
        config.write(f"listener {port} {HOST}\nallow_anonymous true\nlog_dest none\n")
        config.flush()
        with running(["mosquitto", "-c", config.name]):
            yield port


def connect(port: int) -> socket.socket:
    for _ in range(TIMEOUT * 20):
        try:
            return socket.create_connection((HOST, port), TIMEOUT)
        except ConnectionRefusedError:
            time.sleep(0.05)
    raise TimeoutError("mosquitto did not start")


def read_packet(peer: socket.socket) -> bytes:
    """One whole packet, or nothing once the peer has closed."""
    packet = peer.recv(1)
    if not packet:
        return b""
    remaining = 0
    for shift in range(0, 28, 7):
        packet += peer.recv(1)
        remaining |= (packet[-1] & 0x7F) << shift
        if packet[-1] < 0x80:
            break
    return packet + (peer.recv(remaining, socket.MSG_WAITALL) if remaining else b"")


def relay(client: socket.socket, server: socket.socket) -> Iterator[str]:
    while ready := select.select([client, server], [], [], TIMEOUT)[0]:
        sender = ready[0]
        name, receiver = ("client", server) if sender is client else ("broker", client)
        packet = read_packet(sender)
        if not packet:
            return
        receiver.sendall(packet)
        yield f"{packet.hex(' ').upper()}  # {name}"
    raise TimeoutError("the connection fell silent")


def record(command: list[str], broker_port: int) -> list[str]:
    with socket.create_server((HOST, 0)) as listener, connect(broker_port) as server:
        listener.settimeout(TIMEOUT)
        with running([*command, "-h", HOST, "-p", str(listener.getsockname()[1])]):
            with listener.accept()[0] as client:
                return list(relay(client, server))


def main() -> None:
    banner = subprocess.run(["mosquitto", "-h"], capture_output=True, text=True).stdout.splitlines()[0]
    for version, flag in VERSIONS.items():
        with broker() as port:
            for name, options, v5_options in CLIENTS:
                command = f"{options} -V {flag} {v5_options if version == 'v5' else ''}".strip()
                lines = [f"# {banner}, with:", f"# {command}", *record(shlex.split(command), port)]
                path = Path(__file__).with_name(f"{version}-{name}.hex")
                path.write_text("\n".join(lines) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
