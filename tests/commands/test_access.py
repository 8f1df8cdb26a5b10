import re

import pytest

from dashboard.server import create_server
from dashboard.shell import create_app
from diatlas.settings import Settings, read_settings
from records.errors import InputError


def server_for(home, **settings):
    server = create_server(Settings(**{"home": home.path, "token": "sésame", **settings}))
    server.add_url_rule("/page", "page", lambda: "patients", methods=["GET", "POST"])
    return server


def logged_in(server, token="sésame", path="/page"):
    client = server.test_client()
    client.get(path, query_string={"token": token})
    return client


def test_every_route_but_the_health_check_needs_a_login(home):
    server = create_app(Settings(home=home.path, token="sésame")).server
    client = server.test_client()
    assert client.get("/healthz").status_code == 200
    rules = [rule for rule in server.url_map.iter_rules() if rule.endpoint != "health"]
    assert len(rules) > 15
    for rule in rules:
        for method in rule.methods:
            assert client.open(re.sub("<.*?>", "x", rule.rule), method=method).status_code == 401, rule


def test_the_token_logs_in_and_leaves_the_address(home):
    client = server_for(home).test_client()
    assert client.get("/page?token=wrong").status_code == client.get("/page?token=").status_code == 401
    reply = client.get("/page?run=a&token=sésame&sex=male")
    assert (reply.status_code, reply.location) == (303, "/page?run=a&sex=male")
    assert "HttpOnly" in reply.headers["Set-Cookie"]
    assert "SameSite=Lax" in reply.headers["Set-Cookie"]
    page = client.get("/page")
    assert page.text == "patients"
    assert page.headers["Cache-Control"] == "no-store"
    assert "default-src 'self'" in page.headers["Content-Security-Policy"]


def test_the_login_page_returns_to_the_view_that_was_asked_for(home):
    client = server_for(home).test_client()
    assert 'action="/page?run=%22%3E"' in client.get('/page?run=">').text
    assert "not this server" in client.post("/page", data={"token": "wrong"}).text
    assert client.post("/page?run=a", data={"token": "sésame "}).location == "/page?run=a"
    assert client.get("/page").text == "patients"


@pytest.mark.parametrize("path", ["//example.invalid/", "/\\example.invalid/", "/\t/example.invalid/"])
def test_a_login_never_leads_to_another_site(home, path):
    reply = server_for(home).test_client().get("/?token=sésame", environ_overrides={"PATH_INFO": path})
    assert re.match(r"/[\w%]", reply.location)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Sec-Fetch-Site": "same-origin"}, 200),
        ({"Origin": "http://localhost"}, 200),
        ({"Origin": "https://clinic.invalid", "X-Forwarded-Host": "clinic.invalid"}, 200),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({"Origin": "http://localhost:9999"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "http://["}, 403),
    ],
)
def test_another_site_cannot_act_for_a_person(home, headers, status):
    assert logged_in(server_for(home)).post("/page", json={}, headers=headers).status_code == status


def test_workers_share_a_login_until_the_token_changes(home):
    def status_at(server, cookie):
        return server.test_client(use_cookies=False).get("/page", headers={"Cookie": cookie}).status_code

    first = server_for(home, token=None)
    cookie = first.test_client().get(f"/?token={home.secret('token')}").headers["Set-Cookie"].split(";")[0]
    assert status_at(server_for(home, token=None), cookie) == 200
    changed = server_for(home)
    assert status_at(changed, f"{changed.config['SESSION_COOKIE_NAME']}={cookie.partition('=')[2]}") == 401


@pytest.mark.parametrize("kept", ["/clinic", ""])
def test_the_prefix_works_whether_or_not_a_proxy_strips_it(home, kept):
    client = server_for(home, url_prefix="clinic").test_client()
    reply = client.get(f"{kept}/page?token=sésame", headers={"X-Forwarded-Proto": "https"})
    assert reply.location == "/clinic/page"
    assert "Path=/clinic" in reply.headers["Set-Cookie"]
    assert "Secure" in reply.headers["Set-Cookie"]
    assert client.get(f"{kept}/healthz").status_code == 200


def test_an_emptied_token_file_opens_nothing(home):
    (home.folder("secrets") / "token").write_text("")
    with pytest.raises(InputError, match="is empty"):
        server_for(home, token=None)


def test_a_fault_is_logged_without_its_message(home, caplog):
    server = server_for(home)
    server.add_url_rule("/fault", "fault", lambda: {}["patient " + "p17".upper()])
    assert logged_in(server).get("/fault").status_code == 500
    assert "KeyError" in caplog.text
    assert "P17" not in caplog.text


@pytest.mark.parametrize(
    ("name", "value"), [("TOKEN", " "), ("URL_PREFIX", "/a b/"), ("URL_PREFIX", "/../"), ("SMALL_CELL", "-1")]
)
def test_a_wrong_variable_is_named(monkeypatch, name, value):
    monkeypatch.setenv(f"DIATLAS_{name}", value)
    with pytest.raises(InputError, match=f"DIATLAS_{name}"):
        read_settings()
