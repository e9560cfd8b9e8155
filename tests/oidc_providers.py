"""Two real OpenID Connect providers on loopback, each behind a front that can spoil its answers."""

import base64
import hashlib
import hmac
import http.client
import json
import re
import shutil
import sqlite3
import ssl
import subprocess
import urllib.request
from pathlib import Path
from urllib.parse import parse_qsl, urlencode, urljoin, urlsplit

from services import Service, is_listening
from support import REPOSITORY, need, output_of, wait_for
from web import Loopback

CLIENT_ID = "cross-jack"
CLIENT_SECRET = "a-secret_of.the~tests"


def base64url(data):
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def make_key(path, algorithm="RS256"):
    kind = ("RSA", "rsa_keygen_bits:2048") if algorithm[0] == "R" else ("EC", "ec_paramgen_curve:P-256")
    output_of("openssl", "genpkey", "-algorithm", kind[0], "-pkeyopt", kind[1], "-out", path)
    return path


def resigned(token, key, header=None, **claims):
    """The token with these changes, of which None removes. `key` is an RSA key's file, or the bytes for HS256."""
    parts = [json.loads(base64.urlsafe_b64decode(part + "==")) for part in token.split(".")[:2]]
    parts = [{**part, **changes} for part, changes in zip(parts, (header or {}, claims))]
    parts = [{name: value for name, value in part.items() if value is not None} for part in parts]
    text = ".".join(base64url(json.dumps(part).encode()) for part in parts)
    if isinstance(key, bytes):
        signature = hmac.digest(key, text.encode(), hashlib.sha256)
    else:
        signature = key and subprocess.check_output(["openssl", "dgst", "-sha256", "-sign", key], input=text.encode())
    return f"{text}.{base64url(signature or b'')}"


class Front(Loopback):
    """Passes requests on to `port`. `edits` has, by the end of a path, a function that changes the JSON answer."""

    def __init__(self, port, certificate):
        super().__init__(certificate)
        self.port, self.edits, self.paths = port, {}, []
        self.server.handle_error = lambda *request: None  # A client may have given up.

    def answer(self, request):
        path = urlsplit(request.path).path
        self.paths.append(path)
        body = request.rfile.read(int(request.headers.get("Content-Length", 0)))
        headers = {**request.headers, "X-Forwarded-Proto": urlsplit(self.url).scheme}
        headers = {name: value for name, value in headers.items() if name.lower() != "accept-encoding"}
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=30)
        connection.request(request.command, request.path, body, headers)
        response = connection.getresponse()
        text = response.read().decode()
        for ending, edit in list(self.edits.items()):
            if path.endswith(ending):
                text = json.dumps(edit(json.loads(text)))
        kept = [item for item in response.getheaders() if item[0].lower() in ("location", "set-cookie", "content-type")]
        return response.status, text, *kept


class Visitor:
    """A browser's cookies, with no redirect followed by itself."""

    def __init__(self, certificate=None):
        self.opener = urllib.request.OpenerDirector()
        trust = ssl.create_default_context(cafile=certificate and certificate[0])
        for handler in (urllib.request.HTTPHandler(), urllib.request.HTTPSHandler(context=trust),
                        urllib.request.HTTPCookieProcessor()):  # fmt: skip
            self.opener.add_handler(handler)

    def open(self, url, form=None, document=None, method=None):
        request = urllib.request.Request(url, form and urlencode(form).encode(), method=method)
        if document:
            request.data = json.dumps(document).encode()
            request.add_header("Content-Type", "application/json")
        with self.opener.open(request, timeout=30) as response:
            self.text = response.read().decode()
        assert response.status < 400, (url, response.status, self.text)
        return urljoin(url, response.headers.get("Location", ""))


class Provider(Service):
    """`approve` and `approve_device` do what a person does at the provider. `rotate` replaces its signing key."""

    def __init__(self, place, redirect_uri, certificate=None, algorithm="RS256"):
        super().__init__(place, None)
        self.redirect_uri, self.certificate, self.algorithm = redirect_uri, certificate, algorithm
        self.front = Front(self.port, certificate)
        self.key = make_key(place / "signing.pem", algorithm)

    def __enter__(self):
        self.front.__enter__()
        return super().__enter__()

    def __exit__(self, *error):
        super().__exit__()
        self.front.__exit__()

    def answer_in(self, url):
        assert url.startswith(self.redirect_uri + "?"), url
        return dict(parse_qsl(urlsplit(url).query))


class OidcProvider(Provider):
    """The npm package. Its ID tokens lack the user's name, which only userinfo gives."""

    @property
    def issuer(self):
        return self.front.url

    def start(self):
        need((REPOSITORY / "web/node_modules/oidc-provider").is_dir(), "oidc-provider; `make web-tools` installs it")
        client = {"client_id": CLIENT_ID, "client_secret": CLIENT_SECRET, "redirect_uris": [self.redirect_uri]}
        settings = {"issuer": self.issuer, "port": self.port, "key_file": str(self.key), "algorithm": self.algorithm}
        (self.place / "provider.json").write_text(json.dumps({**settings, "client": client}))
        self.launch("node", REPOSITORY / "web/test/provider.js", self.place / "provider.json")
        wait_for(lambda: is_listening(self.port), "oidc-provider")

    def rotate(self):
        self.stop()
        make_key(self.key, self.algorithm)
        self.start()

    def approve(self, url, person):
        visitor = Visitor(self.certificate)
        return self.answer_in(visitor.open(visitor.open(visitor.open(url), {"person": person})))

    def approve_device(self, url, user_code, person, **more):
        visitor = Visitor(self.certificate)
        visitor.open(url)
        xsrf = re.search(r'name="xsrf" value="(\w+)"', visitor.text)[1]
        form = visitor.open(url, {"xsrf": xsrf, "user_code": user_code, "confirm": "yes"})
        resume = visitor.open(form, {"person": person, **more})
        visitor.opener.open(resume, timeout=30).close()


class Glewlwyd(Provider):
    """Debian's package, set up through its own API."""

    SCHEMA = Path("/usr/share/dbconfig-common/data/glewlwyd/install/sqlite3")

    @property
    def issuer(self):
        return f"{self.front.url}/api/oidc"

    def start(self):
        need(shutil.which("glewlwyd"), "glewlwyd")
        database = sqlite3.connect(self.place / "glewlwyd.db")
        database.executescript(f"BEGIN; {self.SCHEMA.read_text()} COMMIT;")
        database.close()
        modules = {"user": "user", "client": "client", "user_auth_scheme": "scheme", "plugin": "plugin"}
        (self.place / "glewlwyd.conf").write_text(
            f'port={self.port}\nbind_address="127.0.0.1"\nexternal_url="{self.front.url}"\napi_prefix="api"\n'
            + 'login_url="login.html"\nlog_mode="console"\nlog_level="INFO"\ncookie_secure=0\nhash_algorithm="SHA512"\n'
            + "".join(f'{name}_module_path="/usr/lib/glewlwyd/{folder}"\n' for name, folder in modules.items())
            + f'database={{type="sqlite3"; path="{self.place}/glewlwyd.db";}};\n'
        )
        self.launch("glewlwyd", f"--config-file={self.place}/glewlwyd.conf")
        wait_for(lambda: is_listening(self.port), "glewlwyd")
        self.api, self.visitors = f"{self.front.url}/api", {}
        # The package's schema makes this account, in the test's own database.
        self.admin = self.signed_in("admin")
        self.admin.open(f"{self.api}/mod/plugin/", document=self.plugin())
        self.admin.open(f"{self.api}/client/", document={
            "client_id": CLIENT_ID, "confidential": True, "client_secret": CLIENT_SECRET, "scope": [],
            "redirect_uri": [self.redirect_uri], "authorization_type": ["code", "device_authorization"],
            "token_endpoint_auth_method": ["client_secret_basic"],
        })  # fmt: skip

    def plugin(self):
        claim = {"name": "preferred_username", "user-property": "username", "type": "string", "mandatory": True}
        return {"module": "oidc", "name": "oidc", "parameters": {
            "iss": self.issuer, "jwt-type": "rsa", "jwt-key-size": "256", "key": self.key.read_text(),
            "cert": output_of("openssl", "pkey", "-in", self.key, "-pubout"), "jwks-show": True,
            "auth-type-code-enabled": True, "auth-type-device-enabled": True, "device-authorization-interval": 1,
            "device-authorization-expiration": 600, "pkce-allowed": True, "pkce-required": True, "claims": [claim],
            "allowed-scope": ["openid"], "scope": [],
        }}  # fmt: skip

    def rotate(self):
        make_key(self.key)
        self.admin.open(f"{self.api}/mod/plugin/oidc", document=self.plugin(), method="PUT")
        self.admin.open(f"{self.api}/mod/plugin/oidc/reset", method="PUT")

    def signed_in(self, person):
        visitor = Visitor(self.certificate)
        visitor.open(f"{self.api}/auth/", document={"username": person, "password": "password"})
        return visitor

    def visitor(self, person):
        if person not in self.visitors:
            user = {"username": person, "password": "password", "scope": ["openid", "g_profile"]}
            self.admin.open(f"{self.api}/user/", document=user)
            self.visitors[person] = self.signed_in(person)
            self.visitors[person].open(f"{self.api}/auth/grant/{CLIENT_ID}", document={"scope": "openid"}, method="PUT")
        return self.visitors[person]

    def approve(self, url, person):
        return self.answer_in(self.visitor(person).open(f"{url}&g_continue"))

    def approve_device(self, url, user_code, person):
        self.visitor(person).open(f"{url}?code={user_code}&g_continue")


def oidc_settings(place, provider, **changes):
    """Writes the settings of a server that is this provider's client, and gives their path."""
    secret = place / "oidc-secret"
    secret.touch(mode=0o600)
    secret.write_text(CLIENT_SECRET + "\n")
    oidc = {"issuer": provider.issuer, "client_id": CLIENT_ID, "client_secret_file": str(secret)}
    oidc.update(user_claim="preferred_username", ca_file=str(provider.certificate[0]) if provider.certificate else "")
    settings = {"server": {"portal_url": provider.redirect_uri}, "oidc": {**oidc, **changes}}
    (place / "config.yaml").write_text(json.dumps(settings))
    return place / "config.yaml"
