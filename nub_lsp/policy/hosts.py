"""Tells what kind of place a host is, and whether a list of globs names it."""

import ipaddress
from collections.abc import Iterable
from contextlib import suppress
from fnmatch import fnmatchcase
from ipaddress import IPv4Address, IPv6Address
from typing import NamedTuple

from nub_lsp.policy.approvals import Grant

Address = IPv4Address | IPv6Address

# The last 32 bits of an address in one of these are an IPv4 address: NAT64, and the old form.
_CARRY_IPV4 = (ipaddress.ip_network("64:ff9b::/96"), ipaddress.ip_network("::/96"))


class Host(NamedTuple):
    """The host of a URL. It is judged by its name first, since even a look-up tells its owner."""

    name: str  # in lower case and ASCII, without a last dot
    resolved: tuple[str, ...] = ()  # its addresses, once it has been looked up

    @property
    def addresses(self) -> list[Address]:
        found = []
        for text in (self.name, *self.resolved):
            with suppress(ValueError):
                found.append(_unwrapped(ipaddress.ip_address(text)))
        return found

    @property
    def is_link_local(self) -> bool:
        """Tell whether it has the kind of address at which clouds serve a machine's secrets."""
        return any(address.is_link_local for address in self.addresses)

    @property
    def is_private(self) -> bool:
        """Tell whether it is this machine, or lies in any network but the public one."""
        is_localhost = self.name.rpartition(".")[2] == "localhost"
        return is_localhost or not all(address.is_global for address in self.addresses)

    @property
    def grant(self) -> Grant:
        """The approval that opens it. One for a public host does not cover a private address."""
        return Grant(kind="private host" if self.is_private else "host", text=self.name)

    def describe(self) -> str:
        """Name it for a prompt, and say if it is private."""
        if not self.is_private:
            return self.name
        others = [address for address in self.resolved if address != self.name]
        listing = f" ({', '.join(others)})" if others else ""
        return f"{self.name} is a private address{listing}"

    def is_named_in(self, patterns: Iterable[str]) -> bool:
        return any(fnmatchcase(self.name, _comparable(pattern)) for pattern in patterns)

    def is_covered_by(self, patterns: Iterable[str]) -> bool:
        """Tell whether a pattern matches its name or any of its addresses, as a deny list must."""
        names = [self.name, *map(str, self.addresses)]
        return any(fnmatchcase(name, _comparable(each)) for each in patterns for name in names)


def _comparable(pattern: str) -> str:
    """Spell a pattern as a host's name is spelt."""
    pattern = pattern.strip().lower().removesuffix(".")
    with suppress(ValueError):
        return str(ipaddress.ip_address(pattern.strip("[]")))
    with suppress(UnicodeError):
        return pattern.encode("idna").decode()
    return pattern


def _unwrapped(address: Address) -> Address:
    """Return the IPv4 address that an IPv6 one stands for, if it does."""
    if isinstance(address, IPv4Address) or address.is_loopback or address.is_unspecified:
        return address
    if any(address in network for network in _CARRY_IPV4):
        return IPv4Address(int(address) & 0xFFFFFFFF)
    return address.ipv4_mapped or address.sixtofour or address
