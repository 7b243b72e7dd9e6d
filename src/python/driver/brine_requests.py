"""Stands in for the common part of `requests`, which comes with Salt, on a Python that lacks it."""

import base64
import functools
import http.client
import json as json_module
import ssl
import sys
import urllib.error
import urllib.parse
import urllib.request
from typing import Any, Dict, Optional


class RequestException(OSError):
    def __init__(self, *args: Any, response: Any = None) -> None:
        super().__init__(*args)
        self.response = response


class HTTPError(RequestException):
    pass


class ConnectionError(RequestException):
    pass


class Timeout(RequestException):
    pass


class Response:
    def __init__(self, reply: Any) -> None:
        self.status_code: int = reply.getcode()
        self.ok: bool = self.status_code < 400
        self.reason, self.url, self.headers = reply.reason, reply.geturl(), reply.headers
        self.content: bytes = reply.read()
        self.text = self.content.decode(self.headers.get_content_charset("utf-8"), "replace")

    def __bool__(self) -> bool:
        return self.ok

    def json(self, **options: Any) -> Any:
        return json_module.loads(self.text, **options)

    def raise_for_status(self) -> None:
        if not self.ok:
            raise HTTPError(f"the server answered {self.status_code} {self.reason}", response=self)


def _encoded(fields: Any) -> Any:
    if isinstance(fields, (str, bytes)):
        return fields
    return urllib.parse.urlencode([pair for pair in dict(fields).items() if pair[1] is not None], doseq=True)


def _tls(verify: Any, cert: Any) -> ssl.SSLContext:
    context = ssl.create_default_context(cafile=verify if isinstance(verify, str) else None)
    if verify is False:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    if cert:
        context.load_cert_chain(*((cert,) if isinstance(cert, str) else cert))
    return context


def request(
    method: str,
    url: str,
    params: Any = None,
    data: Any = None,
    json: Any = None,
    headers: Optional[Dict[str, str]] = None,
    auth: Any = None,
    timeout: Any = None,
    verify: Any = True,
    cert: Any = None,
) -> Response:
    if not url.lower().startswith(("http://", "https://")):
        raise RequestException("the address is not HTTP")
    if params:
        url += ("&" if "?" in url else "?") + _encoded(params)
    sent = {}
    if json is not None and not data:
        data, sent["Content-Type"] = json_module.dumps(json), "application/json"
    if auth:
        sent["Authorization"] = "Basic " + base64.b64encode(":".join(auth).encode()).decode()
    body = None if data is None else _encoded(data)
    message = urllib.request.Request(url, body.encode() if isinstance(body, str) else body, method=method.upper())
    for name, value in {**sent, **(headers or {})}.items():
        # A redirect may lead to another server, which must not get the credentials.
        (message.add_unredirected_header if name.lower() == "authorization" else message.add_header)(name, value)
    patience = max(timeout) if isinstance(timeout, tuple) else timeout
    try:
        with urllib.request.urlopen(message, timeout=patience, context=_tls(verify, cert)) as reply:
            return Response(reply)
    except urllib.error.HTTPError as refusal:
        return Response(refusal)
    except (OSError, http.client.HTTPException) as cause:
        raise (Timeout if "timed out" in str(cause) else ConnectionError)(str(cause)) from None


def get(url: str, params: Any = None, **options: Any) -> Response:
    return request("GET", url, params, **options)


def _sending(method: str, url: str, data: Any = None, **options: Any) -> Response:
    return request(method, url, data=data, **options)


delete, head, patch, post, put = (
    functools.partial(_sending, method) for method in ("DELETE", "HEAD", "PATCH", "POST", "PUT")
)

# This one module is also `requests.exceptions`.
exceptions = sys.modules[__name__]
