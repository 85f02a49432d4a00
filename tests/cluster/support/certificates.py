"""Certificates made with openssl, as a user would make them."""

from dataclasses import dataclass
from pathlib import Path

NEW_KEY = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256"


@dataclass(frozen=True)
class Pair:
    certificate: Path
    key: Path


def make_pair(host, name, *, issuer=None, address=None):
    """A root CA, unless it has an issuer. `address` is where a server with this certificate is reached."""
    pair = Pair(host.folder / f"{name}.pem", host.folder / f"{name}-key.pem")
    more = ["-CA", issuer.certificate, "-CAkey", issuer.key, "-addext", "basicConstraints=CA:FALSE"] if issuer else []
    if address:
        more += ["-addext", f"subjectAltName=IP:{address}"]
    host.run(f"{NEW_KEY} -subj /CN={name}", "-out", pair.certificate, "-keyout", pair.key, *more)
    return pair
