"""A GitHub REST API on loopback that keeps state, and has GitHub's paging, limits and refusals."""

import json
import re
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

TOKEN = "ghs_0123456789abcdefghij"
_REPOSITORY = "/repos/acme/cards"


class FakeGitHub:
    def __init__(self):
        self.items, self.labels, self.comments, self.statuses, self.dispatches = [], [], {}, [], []
        self.requests, self.faults, self.protected = [], [], set()
        self.down, self.runs = False, {}
        self._lock = threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.github = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.env = {"GITHUB_API_URL": self.url, "GITHUB_REPOSITORY": "acme/cards", "GITHUB_TOKEN": TOKEN}

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def fail_once(self, method, path, status, headers=None, *, after_acting=False, message="Oops"):
        """Status 0 drops the connection."""
        self.faults.append((method, path, status, headers or {}, after_acting, message))

    def file(self, title, body="", labels=(), association="OWNER", **more):
        number = len(self.items) + 1
        item = {"number": number, "title": title, "body": body or None, "state": "open", **more}
        item |= {"labels": [{"name": name} for name in labels], "author_association": association}
        self.items.append(item | {"user": {"login": "ada"}, "html_url": f"{self.url}/acme/cards/pull/{number}"})
        return self.items[-1]

    def issues(self, state="open"):
        return [each for each in self.items if "pull_request" not in each and state in ("all", each["state"])]

    def titles(self, state="open"):
        return [each["title"] for each in self.issues(state)]

    @property
    def pulls(self):
        return [each for each in self.items if "pull_request" in each]

    @property
    def writes(self):
        return [request for request in self.requests if request[0] != "GET"]

    def answer(self, method, target, token, body):
        with self._lock:
            url = urlsplit(target)
            path = url.path.removeprefix(_REPOSITORY)
            self.requests.append((method, path, time.time()))
            if self.down:
                return 503, {"message": "No server is currently available"}, {}
            if token not in (f"Bearer {TOKEN}", f"token {TOKEN}"):
                return 401, {"message": "Bad credentials"}, {}
            fault = next((f for f in self.faults if f[0] == method and re.fullmatch(f[1], path)), None)
            if fault:
                self.faults.remove(fault)
            if not fault or fault[4]:
                reply = self._act(method, path, dict(parse_qsl(url.query)), body)
            return (fault[2], {"message": fault[5]}, fault[3]) if fault else reply

    def _act(self, method, path, query, body):
        if len(body.get("body") or "") > 65_536 or len(body.get("title", "")) > 256:
            return 422, {"message": "Validation Failed"}, {}
        number = int(found[0]) if (found := re.findall(r"(?<=/)\d+(?=/|$)", path)) else 0
        item = self.items[number - 1] if 0 < number <= len(self.items) else None
        match method, path.split("/")[1:]:
            case "GET", []:
                return 200, {"default_branch": "main"}, {}
            case "GET", ["branches", name]:
                return 200, {"protected": name in self.protected}, {}
            case "GET", ["labels"]:
                return self._page(self.labels, path, query)
            case "POST", ["labels"]:
                if any(each["name"].lower() == body["name"].lower() for each in self.labels):
                    return 422, {"message": "Validation Failed"}, {}
                self.labels.append({**body, "id": len(self.labels) + 1})
                return 201, self.labels[-1], {}
            case "GET", ["issues"]:
                wanted = set(filter(None, query.get("labels", "").lower().split(",")))
                items = [each for each in self.items if wanted <= {label["name"].lower() for label in each["labels"]}]
                return self._page(_in_state(items, query), path, query)
            case "POST", ["issues"] if all(isinstance(label, str) for label in body["labels"]):
                return 201, self.file(body["title"], body["body"], body["labels"], "NONE"), {}
            case "PATCH", ["issues", _] if item:
                item.update(body)
                return 200, item, {}
            case "GET", ["issues", _, "comments"] if item:
                return self._page(self.comments.get(number, []), path, query)
            case "POST", ["issues", _, "comments"] if item:
                self.comments.setdefault(number, []).append(body)
                return 201, body, {}
            case "GET", ["pulls"]:
                pulls = [each for each in self.pulls if query.get("head") in (None, each["head"]["label"])]
                return self._page(_in_state(pulls, query), path, query)
            case "GET", ["pulls", _] if item:
                return 200, item, {}
            case "POST", ["pulls"]:
                if any(each["head"]["ref"] == body["head"] and each["state"] == "open" for each in self.pulls):
                    return 422, {"message": "A pull request already exists"}, {}
                refs = {"head": {"ref": body["head"], "label": f"acme:{body['head']}"}, "base": {"ref": body["base"]}}
                return 201, self.file(body["title"], body["body"], pull_request={"url": "x"}, **refs), {}
            case "POST", ["statuses", commit] if len(body["description"]) <= 140:
                self.statuses.append({**body, "commit": commit})
                return 201, body, {}
            case "GET", ["actions", "runs", run] if run in self.runs:
                return 200, self.runs[run], {}
            case "POST", ["actions", "workflows", name, "dispatches"] if name.startswith("agent-"):
                self.dispatches.append((name, body["ref"], body["inputs"]))
                return 204, None, {}
        return 404, {"message": "Not Found"}, {}

    def _page(self, items, path, query):
        size, page = min(int(query.get("per_page", 30)), 100), int(query.get("page", 1))
        following = f'<{self.url}{_REPOSITORY}{path}?{urlencode(query | {"page": page + 1})}>; rel="next"'
        return 200, items[size * (page - 1) : size * page], {"Link": following} if size * page < len(items) else {}


def _in_state(items, query):
    return [each for each in reversed(items) if query.get("state", "open") in ("all", each["state"])]


class _Handler(BaseHTTPRequestHandler):
    def _serve(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        status, reply, headers = self.server.github.answer(self.command, self.path, self.headers["Authorization"], body)
        if not status:
            return
        data = b"" if reply is None else json.dumps(reply).encode()
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(data), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST = do_PATCH = _serve

    def log_message(self, *_):
        pass
