"""A loopback server that answers as GitHub documents: paging, rate limits, sizes and errors.

with GitHubStandIn() as server:
    server.add_pull("a" * 40, labels=["perf"])
    subprocess.run(command, env=os.environ | server.environment)
    assert len(server.comments) == 1
"""

import json
import re
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from urllib.parse import parse_qsl, urlencode, urlsplit

from perfsuite.github.client import GitHub

REPOSITORY = "team/kernels"
TOKEN = "stand-in-token"
BOT = "github-actions[bot]"
LIMITS = {"body": 65_536, "title": 256, "description": 140}


@dataclass
class Answer:
    status: int | None  # None hangs up without a word
    content: object = None
    headers: dict = field(default_factory=dict)


def refusal(status, message, headers=None, **more):
    return Answer(status, {"message": message, **more}, headers or {})


def primary_limit(reset_in_s):
    reset = str(int(time.time() + reset_in_s))
    headers = {"x-ratelimit-remaining": "0", "x-ratelimit-reset": reset}
    return refusal(403, "API rate limit exceeded", headers)


def secondary_limit(retry_after_s=None):
    headers = {} if retry_after_s is None else {"retry-after": str(retry_after_s)}
    return refusal(403, "You have exceeded a secondary rate limit.", headers)


class GitHubStandIn:
    """`issues`, `comments` and `pulls` hold GitHub's JSON; `requests` lists (method, path)."""

    def __init__(self, account=BOT):
        self.account = account
        self.may_write = self.may_label = True
        self.issues, self.comments, self.pulls, self.requests = [], [], [], []
        self.reviews, self.statuses = [], []
        self.permissions = {}  # by login; anyone else may read
        self.before = lambda method, path: None  # runs ahead of each request, to stage a race
        self._faults = []
        self._numbers, self._ids = count(1), count(1000)
        self._lock = threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.stand_in = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.environment = {
            "GITHUB_API_URL": self.url,
            "GITHUB_REPOSITORY": REPOSITORY,
            "GITHUB_TOKEN": TOKEN,
        }

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._server.shutdown()
        self._server.server_close()

    def client(self, sleep=lambda seconds: None):
        return GitHub(self.url, REPOSITORY, TOKEN, sleep=sleep)

    @property
    def writes(self):
        return [request for request in self.requests if request[0] != "GET"]

    def fail(self, method, answer, *, times=1, after_doing_it=False):
        """The next requests with this method get `answer`."""
        self._faults += [(method, answer, after_doing_it)] * times

    def add_pull(self, head, base="0" * 40, labels=(), fork=False, state="open"):
        pull = self._numbered(labels, state=state)
        pull["head"] = {"sha": head, "repo": {"id": 2 if fork else 1}}
        pull["base"] = {"sha": base, "repo": {"id": 1}}
        self.pulls.append(pull)
        return pull

    def add_issue(self, title, body, labels=(), author=None):
        issue = self._numbered(labels, title=title, body=body, state="open")
        issue["user"] = {"login": author or self.account}
        self.issues.append(issue)
        return issue

    def add_comment(self, number, body, author=None):
        comment = {"id": next(self._ids), "number": number, "body": body}
        comment["user"] = {"login": author or self.account}
        comment["html_url"] = f"{self.url}/{number}#issuecomment-{comment['id']}"
        self.comments.append(comment)
        return comment

    def add_review(self, number, commit, author, state="APPROVED", body=""):
        review = {"number": number, "commit_id": commit, "state": state, "body": body}
        self.reviews.append(review | {"user": {"login": author}})

    def answer(self, method, target, authorization, content):
        path, query = urlsplit(target).path, dict(parse_qsl(urlsplit(target).query))
        self.before(method, path)
        with self._lock:
            self.requests.append((method, path))
            fault = next((fault for fault in self._faults if fault[0] == method), None)
            if fault:
                self._faults.remove(fault)
            if not fault or fault[2]:
                answer = self._refuse(method, authorization, content)
                answer = answer or self._route(method, path, query, content)
            answer = fault[1] if fault else answer
            return answer, json.dumps(answer.content).encode()

    def _numbered(self, labels, **fields):
        number = next(self._numbers)
        labels = [{"name": name} for name in labels]
        return {"number": number, "html_url": f"{self.url}/{number}", "labels": labels, **fields}

    def _refuse(self, method, authorization, content):
        if authorization != f"Bearer {TOKEN}":
            return refusal(401, "Bad credentials")
        if method != "GET" and not self.may_write:
            return refusal(403, "Resource not accessible by integration")
        for name, limit in LIMITS.items():
            if len(content.get(name, "")) > limit:
                error = {"message": f"{name} is too long (maximum is {limit} characters)"}
                return refusal(422, "Validation Failed", errors=[error])
        return None

    def _route(self, method, path, query, content):
        if path == "/user":
            if self.account.endswith("[bot]"):
                return refusal(403, "Resource not accessible by integration")
            return Answer(200, {"login": self.account})
        inside = path.removeprefix(f"/repos/{REPOSITORY}/")
        match method, *inside.split("/"):
            case "GET", "collaborators", login, "permission":
                return Answer(200, {"permission": self.permissions.get(login, "read")})
            case "POST", "statuses", commit:
                self.statuses.append(content | {"sha": commit})
                return Answer(201, self.statuses[-1])
        route = re.sub(r"\d+", "N", inside)
        number = int((re.findall(r"/(\d+)", path) or [0])[0])
        pull = next((each for each in self.pulls if each["number"] == number), None)
        issue = next((each for each in self.issues if each["number"] == number), None)
        comment = next((each for each in self.comments if each["id"] == number), None)
        match method, route:
            case "GET", "pulls":
                return self._page(path, query, _select(self.pulls, query))
            case "GET", "pulls/N" if pull:
                return Answer(200, pull)
            case "GET", "pulls/N/reviews" if pull:
                return self._page(path, query, [r for r in self.reviews if r["number"] == number])
            case "GET", "issues":  # which lists pull requests too
                pulls = [{**each, "pull_request": {}} for each in self.pulls]
                return self._page(path, query, _select(self.issues + pulls, query))
            case "POST", "issues":
                labels = content.get("labels", []) if self.may_label else []
                return Answer(201, self.add_issue(content["title"], content["body"], labels))
            case "PATCH", "issues/N" if issue:
                issue.update(content)
                return Answer(200, issue)
            case "GET", "issues/N/comments" if pull or issue:
                return self._page(path, query, [c for c in self.comments if c["number"] == number])
            case "POST", "issues/N/comments" if pull or issue:
                return Answer(201, self.add_comment(number, content["body"]))
            case "PATCH", "issues/comments/N" if comment:
                comment.update(content)
                return Answer(200, comment)
            case "DELETE", "issues/comments/N" if comment:
                self.comments.remove(comment)
                return Answer(204)
        return refusal(404, "Not Found")

    def _page(self, path, query, items):
        size, page = min(int(query.get("per_page", 30)), 100), int(query.get("page", 1))
        last = -(-len(items) // size)
        pages = {"prev": page - 1} if page > 1 else {}
        pages |= {"next": page + 1, "last": last} if page < last else {}
        link = ", ".join(
            f'<{self.url}{path}?{urlencode(query | {"page": number})}>; rel="{relation}"'
            for relation, number in pages.items()
        )
        return Answer(200, items[(page - 1) * size : page * size], {"link": link} if link else {})


def _select(items, query):
    labels = set(filter(None, query.get("labels", "").split(",")))
    chosen = [
        item
        for item in items
        if query.get("state", "open") in ("all", item["state"])
        and labels <= {label["name"] for label in item["labels"]}
    ]
    return sorted(chosen, key=lambda item: item["number"], reverse=query.get("direction") != "asc")


class _Handler(BaseHTTPRequestHandler):
    def respond(self):
        content = json.loads(self.rfile.read(int(self.headers.get("content-length", 0))) or "{}")
        authorization = self.headers.get("authorization")
        answer, body = self.server.stand_in.answer(self.command, self.path, authorization, content)
        if answer.status is None:
            return
        body = b"" if answer.content is None else body
        self.send_response(answer.status)
        for name, value in {**answer.headers, "content-length": len(body)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_PATCH = do_DELETE = respond

    def log_message(self, *arguments):
        pass
