#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Send MADs of scapy's making from eth0 to another host's QP1."""

import argparse
import socket
import struct

from scapy.contrib.roce import BTH
from scapy.layers.inet import IP, UDP
from scapy.layers.l2 import Ether
from scapy.packet import Raw
from scapy.sendrecv import sendp

UD_SEND_ONLY = 0x64
GET, SEND = 0x01, 0x03
CM, VENDOR = 0x07, 0x09
REQ, LAP = 0x10, 0x19


def mad(mgmt_class: int, method: int, attribute: int, data: bytes = b"") -> bytes:
    header = struct.pack("!BBBBIQHHI", 1, mgmt_class, 2, method, 0, 0x1234, attribute, 0, 0)
    return (header + data).ljust(256, b"\0")


def req(args: argparse.Namespace, number: int, mtu: int = 3) -> bytes:
    ends = [socket.inet_aton(address) for address in (args.source, args.destination)]
    data = struct.pack("!IIQQQI", number, 0, 0x0106 << 16 | args.port, 0xB, 0, number << 8)
    data += struct.pack("!IIIHBBI", 0, 20 << 3, 20 << 3 | 7, 0xFFFF, mtu << 4, 0xF0, 0xFFFFFFFF)
    data += b"".join(bytes(10) + b"\xff\xff" + end for end in ends)
    data += struct.pack("!IBBBB", 0, 0, 64, 0, 17 << 3) + bytes(44)
    data += struct.pack("!BBH", 0, 4 << 4, 40000) + b"".join(bytes(12) + end for end in ends)
    return mad(CM, SEND, REQ, data)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in "mac", "source", "destination":
        parser.add_argument(name)
    parser.add_argument("port", type=int)
    parser.add_argument("kind", choices=("bad", "flood"))
    args = parser.parse_args()

    mads = {
        "bad": [
            b"",
            req(args, 2)[:100],
            req(args, 2) + bytes(768),
            req(args, 2, mtu=9),
            mad(CM, SEND, LAP),
            mad(VENDOR, SEND, 1),
            mad(VENDOR, GET, 1),
        ],
        "flood": [req(args, number) for number in range(2, 202)],
    }[args.kind]
    headers = (
        Ether(dst=args.mac)
        / IP(src=args.source, dst=args.destination, flags="DF")
        / UDP(sport=0xC000, dport=4791, chksum=0)
        / BTH(opcode=UD_SEND_ONLY, dqpn=1)
    )
    deth = struct.pack("!II", 0x80010000, 1)
    sendp([headers / Raw(deth + body) for body in mads], iface="eth0", verbose=False)


if __name__ == "__main__":
    main()
