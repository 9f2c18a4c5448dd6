#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Send a seeded, counted flood from eth0: junk for some QPNs, or REQs that are all different."""

import argparse
import random
import socket
import struct
import sys
import time
import zlib
from pathlib import Path

from scapy.contrib.roce import BTH
from scapy.layers.inet import IP, UDP
from scapy.layers.l2 import Ether
from scapy.packet import Raw

sys.dont_write_bytecode = True
sys.path.append(str(Path(__file__).parent.parent / "cm"))
import mads  # noqa: E402

BURST = 50
PAUSE_SECONDS = 0.001
ETHERNET_BYTES = 14
# What the ICRC leaves out, from the start of the IP header.
VARIANT_BYTES = (1, 8, 10, 11, 26, 27, 32)


def junk(args):
    """Random bytes of any length, most of them with a QPN that somebody has."""
    dice = random.Random(args.first)
    udp = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    for _ in range(args.count):
        payload = bytearray(dice.randbytes(dice.randrange(1400 >> dice.randrange(8))))
        if len(payload) >= 8 and dice.randrange(4):
            payload[1:8] = struct.pack("!BHI", 0, 0xFFFF, dice.choice(args.targets))
        yield udp.sendto(payload, (args.destination, 4791))


def requests(args):
    """scapy makes the headers once, since it is too slow to make each frame."""
    body = struct.pack("!II", 0x80010000, 1)
    template = bytes(
        Ether(dst=args.mac)
        / IP(src=args.source, dst=args.destination, flags="DF")
        / UDP(sport=0xC000, dport=4791, chksum=0)
        / BTH(opcode=mads.UD_SEND_ONLY, dqpn=1)
        / Raw(body + bytes(256))
    )
    headers = template[:-260]
    masked = bytearray(headers[ETHERNET_BYTES:])
    for at in VARIANT_BYTES:
        masked[at] = 0xFF
    wire = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
    wire.bind(("eth0", 0))
    for number in range(args.first, args.first + args.count):
        args.port = args.targets[number % len(args.targets)]
        mad = mads.req(args, number)
        yield wire.send(headers + mad + struct.pack("<I", zlib.crc32(b"\xff" * 8 + masked + mad)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in "mac", "source", "destination":
        parser.add_argument(name)
    parser.add_argument("kind", choices=("junk", "requests"))
    parser.add_argument("first", type=int, help="the seed, or the first communication id")
    parser.add_argument("count", type=int)
    parser.add_argument("targets", type=int, nargs="+", help="QPNs, or CM ports")
    args = parser.parse_args()

    for sent, _ in enumerate({"junk": junk, "requests": requests}[args.kind](args)):
        if sent % BURST == 0:
            time.sleep(PAUSE_SECONDS)


if __name__ == "__main__":
    main()
