"""A topic with a subject, the tables that are loaded from it, and reviews of a new schema."""

from harness.client import Json
from harness.polling import wait_for
from harness.server import Server
from harness.sharing import new_namespace, unique
from harness.subjects import Subject
from harness.warehouse import IMPACT, Impact, Warehouse

REGISTRY = "registry://default"


def register(server: Server, subject: str, body: Json) -> None:
    """Registers a version that has other fields than the last, and waits for the catalog."""

    def outline() -> object:
        return server.gateway.asset(subject, "fields { path type }", REGISTRY)

    before = outline()
    Subject(server.registry, subject).register(body)
    wait_for(lambda: outline() != before, f"the new fields of {subject}")


def review(server: Server, subject: str, body: Json) -> Impact:
    """The impact of a schema that is written as the body of a registration."""
    document = f"""query($input: SchemaChangeInput!) {{
        checkSchemaChange(input: $input) {{ impact {{ {IMPACT} }} }} }}"""
    proposal = {
        "subject": subject,
        "schema": body["schema"],
        "type": body["schemaType"],
        "references": body.get("references"),
    }
    return Impact(server.gateway.query(document, input=proposal)["checkSchemaChange"]["impact"])


class Stream(Warehouse):
    """For brevity, its tables are in the topic's namespace."""

    def __init__(self, server: Server, body: Json) -> None:
        super().__init__(server, new_namespace("kafka", 9092), prefix="")
        self.topic = unique("orders")
        self.subject = f"{self.topic}-value"
        register(server, self.subject, body)
        self.crawl(self.topic, source="kafka", kind="TOPIC")
        wait_for(lambda: self.read(self.topic, "fields { path }")["fields"], "the topic's fields")

    def load(self, name: str, **sources: str) -> None:
        """A table of which each keyword is a column, with the topic's field that fills it."""
        self.crawl(name, " ".join(sources))
        fields = {column: f"{self.topic}:{field}" for column, field in sources.items()}
        self.run(f"load_{name}", self.topic, [self.with_facet(name, fields, spark=True)])

    def review(self, body: Json) -> Impact:
        return review(self.server, self.subject, body)
