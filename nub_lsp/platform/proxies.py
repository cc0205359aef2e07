"""Which proxy carries a request, for models and MCP servers alike."""

import ipaddress
import re
from collections.abc import Mapping
from urllib.parse import urlsplit

PROXY_FORMS = "http://HOST:PORT, https://HOST:PORT or socks5://HOST:PORT"


def proxy_for(url: str, environ: Mapping[str, str], configured: str | None = None) -> str | None:
    """Return the URL of the proxy for `url`, or None for a direct connection.

    A configured proxy overrides the environment, and an empty one means none.
    """
    proxy = _from_environment(url, environ) if configured is None else configured
    if not proxy:
        return None
    scheme, _, address = proxy.strip().rpartition("://")
    scheme = scheme.lower() or "http"
    if scheme == "socks":  # as GNOME's settings write it
        scheme = "socks5"
    return f"{scheme}://{address}"


def _from_environment(url: str, environ: Mapping[str, str]) -> str | None:
    def variable(name: str) -> str:
        return environ.get(name, "").strip() or environ.get(name.upper(), "").strip()

    parts = urlsplit(url)
    if is_this_machine(parts.hostname or ""):  # a proxy would take it for its own machine
        return None
    host_and_port = parts.netloc.rpartition("@")[2]
    if _is_exempt(host_and_port.lower(), variable("no_proxy").lower()):
        return None
    return variable(f"{parts.scheme}_proxy") or variable("all_proxy")


def _is_exempt(host_and_port: str, no_proxy: str) -> bool:
    """Tell whether NO_PROXY lists a host or a domain above it, with or without its port."""
    if no_proxy == "*":
        return True
    host = re.sub(r":\d*$", "", host_and_port)
    names = [name.strip().lstrip(".") for name in no_proxy.split(",")]
    endings = tuple(f".{name}" for name in names if name)
    return f".{host}".endswith(endings) or f".{host_and_port}".endswith(endings)


def is_this_machine(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        last_label = host.removesuffix(".").rpartition(".")[2]
        return last_label == "localhost"
    return address.is_loopback or address.is_unspecified
