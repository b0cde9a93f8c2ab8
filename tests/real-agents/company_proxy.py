#!/usr/bin/env python3
"""A company's proxy that wants a password and opens TLS. The mock model answers for every host.

    company_proxy.py PORT CERTIFICATE_WITH_KEY

It prints its port, and then the target of each tunnel.
"""

import base64
import ssl
import sys
from http.server import ThreadingHTTPServer

from mock_model import Handler

AUTHORIZATION = "Basic " + base64.b64encode(b"pat:p@ss").decode()


class Proxy(Handler):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)

    def do_CONNECT(self) -> None:
        self.close_connection = True
        if self.headers.get("Proxy-Authorization") != AUTHORIZATION:
            return self.send_error(407)
        print(self.path, flush=True)
        self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        with self.tls.wrap_socket(self.connection, server_side=True) as tunnel:
            Handler(tunnel, self.client_address, self.server)


def main() -> None:
    port, certificate = sys.argv[1:]
    Proxy.tls.load_cert_chain(certificate)
    with ThreadingHTTPServer(("127.0.0.1", int(port)), Proxy) as server:
        print(server.server_port, flush=True)
        server.serve_forever()


if __name__ == "__main__":
    main()
