"""A visitor to an in-process console, who reads its pages and sends their real forms."""

from html.parser import HTMLParser

from starlette.testclient import TestClient

from roster_collector.admin.access.accounts import OWNER, save_account
from roster_collector.admin.access.sessions import start_session
from roster_collector.web.app import create_app
from roster_collector.web.console.routes import console_routes
from tests.support.fleet import LEAD

URL = "https://roster.example.com"
COOKIE = "__Host-roster-443-session"


class Document(HTMLParser):
    """A page's words, elements and links, and what each form would send untouched."""

    def __init__(self, response):
        super().__init__()
        self.response, self.status = response, response.status_code
        self.elements, self.forms, self._words, self._form = [], [], [], None
        self.feed(response.text)
        self.text = " ".join("".join(self._words).split())
        self.links = [found["href"] for tag, found in self.elements if tag == "a"]

    def handle_starttag(self, tag, attributes):
        found = dict(attributes)
        self.elements.append((tag, found))
        is_sent = found.get("type") != "checkbox" or "checked" in found
        if tag == "form":
            self._form = {}
            self.forms.append((found.get("action"), self._form))
        elif tag == "input" and self._form is not None and "name" in found and is_sent:
            self._form.setdefault(found["name"], []).append(found.get("value") or "")

    def handle_endtag(self, tag):
        if tag == "form":
            self._form = None

    def handle_data(self, data):
        self._words.append(data)

    def form(self, ending):
        return next((to, fields) for to, fields in self.forms if to and to.endswith(ending))

    def values(self, name):
        return [found["value"] for _, found in self.elements if found.get("name") == name]


class Visitor:
    """Each has an app of its own, so two visitors are also on two replicas."""

    def __init__(self, fleet, role=None, email=LEAD, url=URL):
        app = create_app(console_routes(fleet.database, url))
        self.client = TestClient(app, base_url=url)
        if role:
            with fleet.database.write() as tx:
                if role != OWNER:
                    save_account(tx, LEAD, email, role)
                cookie = start_session(tx, email, "oidc", OWNER)
            self.client.cookies.set(COOKIE, cookie, "roster.example.com")

    def open(self, path, **options):
        return Document(self.client.get(path, **options))

    def send(self, page, ending, files=None, **typed):
        """Send the form of `page`, a document or a path, whose action ends like this."""
        action, fields = (self.open(page) if isinstance(page, str) else page).form(ending)
        return Document(self.client.post(action, data=fields | typed, files=files))

    @property
    def is_signed_in(self):
        return self.client.get("/account", follow_redirects=False).status_code == 200
