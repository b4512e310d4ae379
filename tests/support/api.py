"""Call the collector's routes in this process, with a token of any role."""

from starlette.testclient import TestClient

from roster_collector.admin.access.tokens import create_api_token
from roster_collector.web.api.routes import api_routes
from roster_collector.web.app import create_app

BASE_URL = "http://127.0.0.1:8470"


def api_token(fleet, role, days=90):
    with fleet.database.write() as tx:
        return create_api_token(tx, "lead@example.com", f"{role}-script", role, days, holder=None)


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def api_client(fleet, role="admin"):
    app = create_app(api_routes(fleet.database, BASE_URL))
    headers = bearer(api_token(fleet, role)["token"])
    return TestClient(app, base_url=f"{BASE_URL}/api/v1", headers=headers)
