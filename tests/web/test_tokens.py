"""Tokens that carry a filter."""

import base64
import re
import time

import httpx
import jwt
import orjson
import pytest

from gistdex import Index
from gistdex.web import Access, create_app
from gistdex.web.guard import OPEN_TO_FILTER_TOKENS
from tests import planted
from tests.web.serving import TOKEN, answer, found, refusal, running, serving

OWN = [r | {"tenant": "acme"} for r in planted.records(60) if r["topic"] == "valves"]
FOREIGN = [
    r | {"id": f"hidden{i}", "tenant": "rival", "salary": 77_000 + i, "labels": ["payroll"]}
    for i, r in enumerate(planted.records(200, seed=1))
    if r["topic"] in ("music", "valves")
]
FOREIGN[0] |= {"text": "valve quasar report. A Confidential Merger Deal (CMD). CMD valve"}
SECRETS = {*planted.TOPICS["music"].split(), "hidden", "rival", "salary", "payroll", "quasar"}
SECRETS |= {"merger", "music"}

# What a tenant may try, for each parameter. A new parameter needs its values here.
TRIES = {
    "q": ["", "valve", "violin", "violim", "vio", "quasr", "valve q", "CMD", "v*", "report -valve"],
    "where": ["", "year > 0", "tenant != 'acme'", "salry > 0", "year > 0) or (year > 0", "x"],
    "params": ['{"who": "rival"}'],
    "id": [OWN[0]["id"], "hidden0"],
    "facet": ["tenant", "topic", "year", "labels", "salry"],
    "sort": ["year", "salry"],
    "collapse": ["topic", "salry"],
    "boost": ["year=1", "salry=1"],
    "mode": ["keyword", "semantic"],
    "k": [100],
    "offset": [12],
    **{name: [True] for name in ("plain", "all_words", "complete", "passages", "skip_missing")},
    "alter": [False],
    "rerank": [],
}


def bearer(token):
    return {"authorization": f"Bearer {token}"}


ACME = bearer(Access(token=TOKEN).sign("tenant = :who", {"who": "acme"}))


def serving_acme(records):
    index = Index.create()
    index.add(records, language="english")
    index.learn(settings={"steps": 20})
    with index, serving(index, token=TOKEN) as api:
        api.headers.update(ACME)
        yield api


@pytest.fixture(scope="module")
def shared():
    yield from serving_acme(OWN + FOREIGN)


@pytest.fixture(scope="module")
def alone():
    yield from serving_acme(OWN)


def requests_to(path, paths):
    """Each value of each parameter that the route describes, with each query or id."""
    names = [parameter["name"] for parameter in paths[path]["get"]["parameters"]]
    bases = [{"q": q} for q in TRIES["q"]] if "q" in names else [{}]
    if "id" in names:
        bases = [base | {"id": id} for base in bases[:3] for id in TRIES["id"]]
    yield from bases
    for name in sorted({*names} - {"q", "id"}):
        yield from (base | {name: value} for value in TRIES[name] for base in bases[:3])


def counts_and_names(response):
    """All of an answer that does not depend on how hits are ranked."""
    ranked = "hits", "ids", "matches", "nothing_relevant"
    body = response.json()
    if "snippet" in body:
        return body["id"]
    return response.status_code, {key: body[key] for key in body.keys() - ranked}


def test_no_route_shows_a_word_id_field_or_count_of_another_tenant(shared, alone):
    paths = answer(shared.get("/openapi.json"))["paths"]
    routes = {(method.upper(), path) for path in paths for method in paths[path]}
    for method, path in routes - OPEN_TO_FILTER_TOKENS:
        if path not in ("/healthz", "/readyz"):
            assert "only searches" in refusal(shared.request(method, path), 403)

    answered = 0
    for method, path in sorted(OPEN_TO_FILTER_TOKENS):
        requests = list(requests_to(path, paths))
        for asked in requests if method == "GET" else requests[::5]:
            sent = {"params" if method == "GET" else "json": asked}
            response, expected = (api.request(method, path, **sent) for api in (shared, alone))
            told = {word for word in SECRETS if re.search(rf"\b{word}", response.text.lower())}
            assert all(word in str(asked) for word in told), (path, asked, told)
            assert '"id":"hidden' not in response.text
            assert '"score"' not in response.text
            assert counts_and_names(response) == counts_and_names(expected), (path, asked)
            answered += response.is_success
    assert answered > 200
    assert (
        "quasar"
        in shared.get("/api/search?q=quasar", headers=bearer(TOKEN)).json()["hits"][0]["snippet"]
    )


@pytest.mark.parametrize(
    "asked",
    [
        {"where": "salary > 0"},
        {"where": "SALARY = 'x'"},
        {"facet": "salary"},
        {"sort": "salary"},
        {"boost": "salary=1"},
        {"q": "salary:77000 valve"},
    ],
    ids=str,
)
def test_another_tenants_field_is_like_one_that_does_not_exist(shared, alone, asked):
    responses = (api.get("/api/search", params=asked) for api in (shared, alone))
    assert len({str(sorted(counts_and_names(one)[1].items())) for one in responses}) == 1


def test_any_jwt_library_makes_one_and_bad_ones_are_refused(shared):
    claims = {"where": "tenant = 'acme'", "exp": int(time.time()) + 600}
    good = jwt.encode(claims, TOKEN)
    assert answer(shared.get("/api/search", headers=bearer(good)))["total"] == len(OWN)

    header, _, signature = good.split(".")
    wider = base64.urlsafe_b64encode(orjson.dumps(claims | {"where": "year > 0"})).rstrip(b"=")
    for token, said in [
        (jwt.encode(claims | {"exp": int(time.time()) - 1}, TOKEN), "expired"),
        (jwt.encode(claims | {"exp": claims["exp"] * 1000}, TOKEN), "in seconds"),
        (jwt.encode(claims, None, "none"), "refused"),
        (jwt.encode(claims, TOKEN[::-1]), "refused"),
        (f"{header}.{wider.decode()}.{signature}", "refused"),
        (jwt.encode({"where": claims["where"]}, TOKEN), "exp"),
        (jwt.encode({"exp": claims["exp"]}, TOKEN), "where"),
        (jwt.encode(claims | {"where": " "}, TOKEN), "needs a filter"),
    ]:
        assert said in refusal(shared.get("/api/search", headers=bearer(token)), 401)
    mistyped = bearer(jwt.encode(claims | {"where": "salry is null"}, TOKEN))
    assert "salary" not in refusal(shared.get("/api/search", headers=mistyped), 400)


def test_a_server_with_no_secret_refuses_one_and_does_not_drop_its_filter(api):
    assert "32 or more" in refusal(api.get("/api/search", headers=ACME), 401)


def test_a_route_that_is_added_later_is_closed(learned):
    app = create_app(learned, Access(token=TOKEN))
    app.get("/api/everything")(lambda: [document.text for document in learned])
    with running(app) as port, httpx.Client(timeout=120, trust_env=False) as client:
        address = f"http://127.0.0.1:{port}/api/everything"
        refusal(client.get(address, headers=ACME), 403)
        assert len(answer(client.get(address, headers=bearer(TOKEN)))) == 240


def test_the_command_makes_one(gistdex, shared):
    asked = "token", "--where", "tenant = :who", "--param", "who=rival", "--expires", "30m"
    token = gistdex(*asked, env={"GISTDEX_TOKEN": TOKEN}).stdout.strip()
    assert answer(shared.get("/api/search", headers=bearer(token)))["total"] == len(FOREIGN)
    assert jwt.decode(token, TOKEN, ["HS256"])["exp"] < time.time() + 1801
    assert "GISTDEX_TOKEN" in gistdex(*asked, status=2).stderr


def test_only_a_client_on_this_machine_gets_paths_and_originals(learned, write):
    learned.index(file := write("sky.txt", "A quasar"), learn=False)
    learned.add([{"id": str(write("secret.txt", "pulsar")), "text": "x", "path": str(file)}])
    with serving(learned, token=TOKEN, origins=("https://shop.example",)) as api:
        api.headers.update(bearer(TOKEN))
        [id] = found(api, "quasar", mode="keyword")
        assert answer(api.get("/api/search?q=quasar"))["hits"][0]["path"] == str(file)
        assert api.get("/api/original", params={"id": id}).text == "A quasar"
        for named in str(file), str(file.with_name("secret.txt")):
            refusal(api.get("/api/original", params={"id": named}), 404)
        for headers in [
            {"x-forwarded-for": "192.0.2.1"},
            {"origin": "https://shop.example"},
            bearer(Access(token=TOKEN).sign("year is null")),
        ]:
            assert "path" not in answer(api.get("/api/search?q=quasar", headers=headers))["hits"][0]
            refusal(api.get("/api/original", params={"id": id}, headers=headers), 403)
