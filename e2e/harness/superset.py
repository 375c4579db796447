"""A real Apache Superset on loopback, filled through its API. pip fetches it the first time."""

import os
import secrets
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness.client import Client, Json
from harness.command import environment
from harness.polling import DEADLINE_SECONDS, wait_until_listening
from harness.postgres import READER_PASSWORD, Database, free_port

# With what Superset imports but does not depend on.
PACKAGES = [
    "apache-superset==6.1.0",
    "flask-caching==2.3.1",
    "psycopg2-binary",
    "rich",
    "cachetools",
]
PASSWORD = "only-for-superset"
# More than fit on a page.
NUMBERED_CHARTS = 101

TABLES = """
    CREATE TABLE customers (id int PRIMARY KEY, email text, country text);
    CREATE TABLE orders (id int PRIMARY KEY, customer_id int, total numeric, paid boolean);
    CREATE SCHEMA "Archive";
    CREATE TABLE "Archive"."Old Orders" (id int, total numeric);
    GRANT USAGE ON SCHEMA "Archive" TO reader;
    GRANT SELECT ON ALL TABLES IN SCHEMA public, "Archive" TO reader;"""
QUERIES = {
    "spending": """
        WITH paid_orders AS (SELECT customer_id, total FROM orders WHERE paid)
        SELECT c.email, sum(p.total) AS spent
        FROM customers c JOIN paid_orders p ON p.customer_id = c.id GROUP BY c.email""",
    "everyone": "select * from customers",
    "templated": """
        SELECT id, total FROM orders
        {% if filter_values('id') %} WHERE id IN {{ filter_values('id') | where_in }} {% endif %}
        """,
}


def programs() -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "cadastre"
    folder = cache / "superset"
    if not (folder / "bin/superset").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin/pip", "install", "--no-compile", *PACKAGES], check=True)
    return folder / "bin"


def log_in(url: str, account: str) -> Client:
    form = {"username": account, "password": PASSWORD, "provider": "db"}
    return Client(url, Client(url).post_ok("/api/v1/security/login", form)["access_token"])


class Superset:
    """It has the accounts `admin` and `reader`, who sees all data but may edit no database."""

    def __init__(self, folder: Path, shop: Database) -> None:
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        settings, log = folder / "superset_config.py", folder / "log"
        settings.write_text(
            f"SECRET_KEY = {secrets.token_hex()!r}\n"
            f"SQLALCHEMY_DATABASE_URI = 'sqlite:///{folder}/superset.db?check_same_thread=false'\n"
            "FAB_ADD_SECURITY_API = True\n"
            "SCARF_ANALYTICS = False\n"
            "FEATURE_FLAGS = {'ENABLE_TEMPLATE_PROCESSING': True}\n"
        )
        env = environment({"SUPERSET_CONFIG_PATH": str(settings), "SUPERSET_HOME": str(folder)})
        superset = programs() / "superset"
        admin = ["--username", "admin", "--firstname", "Admin", "--lastname", "Account"]
        admin += ["--email", "admin@example.com", "--password", PASSWORD]
        with log.open("wb") as output:
            for step in (["db", "upgrade"], ["fab", "create-admin", *admin], ["init"]):
                done = subprocess.run([superset, *step], env=env, stdout=output, stderr=output)
                assert done.returncode == 0, log.read_text()
            serve = ["run", "--host", "127.0.0.1", "--port", str(port), "--with-threads"]
            self._process = subprocess.Popen(
                [superset, *serve], env=env, stdout=output, stderr=output
            )
        wait_until_listening(self._process, port, log)
        try:
            self._admin = log_in(self.url, "admin")
            self._csrf_proof = self._ask_for_csrf_proof()
            self._fill(shop, self._add_reader())
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._process.kill()
        self._process.wait(DEADLINE_SECONDS)

    @contextmanager
    def open_to_the_public(self) -> Iterator[None]:
        """Gives Public the rights of Gamma meanwhile, as `PUBLIC_ROLE_LIKE = "Gamma"` does."""
        public, gamma = self._role("Public"), self._role("Gamma")
        rights = self._call("GET", f"security/roles/{gamma}/permissions/")["result"]
        self._set_rights(public, [right["id"] for right in rights])
        try:
            yield
        finally:
            self._set_rights(public, [])

    def _role(self, name: str) -> int:
        [found] = [row["id"] for row in self._rows("security/roles") if row["name"] == name]
        return int(found)

    def _set_rights(self, role: int, rights: list[int]) -> None:
        self._call("POST", f"security/roles/{role}/permissions", permission_view_menu_ids=rights)

    def _ask_for_csrf_proof(self) -> dict[str, str]:
        """The headers that a write must have."""
        response = self._admin.get("/api/v1/security/csrf_token/")
        cookie = f"session={response.cookies['session']}"
        return {"X-CSRFToken": response.json()["result"], "Cookie": cookie}

    def _call(self, method: str, path: str, **body: object) -> Json:
        response = self._admin.request(
            method, f"/api/v1/{path}", json=body or None, headers=self._csrf_proof
        )
        assert response.ok, response.text
        answer: Json = response.json()
        return answer

    def _create(self, kind: str, /, **body: object) -> int:
        return int(self._call("POST", f"{kind}/", **body)["id"])

    def _rows(self, kind: str) -> list[Json]:
        rows: list[Json] = []
        page = 0
        while found := self._call("GET", f"{kind}/?q=(page:{page},page_size:100)")["result"]:
            rows += found
            page += 1
        return rows

    def _add_reader(self) -> int:
        grants = [
            row["id"]
            for row in self._rows("security/permissions-resources")
            if row["permission"]["name"] == "all_datasource_access"
        ]
        role = self._create("security/roles", name="All data")
        self._set_rights(role, grants)
        return self._create(
            "security/users",
            username="reader",
            first_name="Reader",
            last_name="Account",
            email="reader@example.com",
            password=PASSWORD,
            active=True,
            roles=[self._role("Gamma"), role],
        )

    def _fill(self, shop: Database, reader: int) -> None:
        admin = 1
        address = f"postgresql://reader:{READER_PASSWORD}@127.0.0.1:{shop.port}/{shop.name}"
        database = self._create("database", database_name="Shop", sqlalchemy_uri=address)

        def dataset(name: str, schema: str = "public", **more: object) -> int:
            return self._create(
                "dataset", database=database, schema=schema, table_name=name, **more
            )

        def chart(name: str, source: int, **more: object) -> None:
            drawn = {"viz_type": "table", "datasource_type": "table", "datasource_id": source}
            self._create("chart", slice_name=name, **drawn, **more)

        orders = dataset("orders")
        archive = dataset("Old Orders", "Archive")
        spending, *_ = (dataset(name, sql=sql) for name, sql in QUERIES.items())
        columns = self._call("GET", f"dataset/{orders}")["result"]["columns"]
        kept = [{"id": column["id"], "column_name": column["column_name"]} for column in columns]
        for column in kept:
            if column["column_name"] == "total":
                column["description"] = "With tax"
        calculated = {"column_name": "net", "expression": "total / 1.2", "type": "NUMERIC"}
        self._call(
            "PUT", f"dataset/{orders}", description="One row an order", columns=[*kept, calculated]
        )

        both = [admin, reader]
        sales = self._create("dashboard", dashboard_title="Sales", published=True, owners=both)
        twin = self._create("dashboard", dashboard_title="Sales", published=True, slug="sales-eu")
        draft = self._create("dashboard", dashboard_title="Draft", published=False)
        chart("Revenue", orders, dashboards=[sales, twin], owners=both, description="By month")
        chart("Best customers", spending, dashboards=[sales, draft])
        for number in range(NUMBERED_CHARTS):
            chart(f"Year {1900 + number}", archive)
