"""The reports by which a server learns of a pipeline: crawls, events and dbt's artifacts."""

import json
import re
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from random import Random

from harness.client import Json
from harness.dbt import Project
from harness.events import dataset, run_event
from harness.postgres import Database
from harness.server import Server
from pipelines.pipeline import DATABASE, Column, Model, Pipeline, Relation, Script, View
from pipelines.truth import Truth

AIRFLOW = "https://github.com/apache/airflow/tree/providers-openlineage/2.0.0"
PREFIX = f"{DATABASE}.public."
CHANGES_IN_PLACE = re.compile(r"^(update|delete|merge) | on conflict ")


@dataclass(frozen=True)
class Crawl:
    database: Database
    relations: tuple[str, ...]

    def send(self, server: Server) -> None:
        flags = [part for name in self.relations for part in ("--include", PREFIX + name)]
        server.crawl(self.database.reader_url, *flags)

    def __str__(self) -> str:
        return f"crawl of {', '.join(self.relations)}"


@dataclass(frozen=True)
class Event:
    body: Json

    def send(self, server: Server) -> None:
        server.gateway.emit(self.body)

    def __str__(self) -> str:
        return f"event {json.dumps(self.body)}"


@dataclass(frozen=True)
class Manifest:
    namespace: str
    pipeline: Pipeline
    with_catalog: bool

    def send(self, server: Server) -> None:
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary)
            project = Project(server, folder, self.namespace, DATABASE, name="shop")
            self._add_nodes(project)
            project.write(folder)
            if self.with_catalog:
                _mark_views(folder / "catalog.json", project)
            else:
                (folder / "catalog.json").unlink()
            server.crawl(folder, "--namespace", self.namespace)

    def _add_nodes(self, project: Project) -> None:
        columns_of = {relation.name: relation.columns for relation in self.pipeline.relations}
        ids: dict[str, str] = {}

        def parents(refs: Iterable[str]) -> list[str]:
            for name in sorted(set(refs) - set(ids)):
                ids[name] = project.add("source", name, columns_of[name])
            return [ids[name] for name in sorted(refs)]

        for model in _models(self.pipeline):
            depends_on = parents(model.refs)
            if model.ephemeral:
                ephemeral_id = project.add(
                    "model",
                    model.ephemeral.name,
                    parents=parents(model.ephemeral.refs),
                    config={"materialized": "ephemeral"},
                    compiled_code=model.ephemeral.compiled,
                )
                depends_on.append(ephemeral_id)
            ids[model.name] = project.add(
                "model",
                model.name,
                columns_of[model.name],
                depends_on,
                config={"materialized": model.materialized},
                compiled_code=model.compiled,
            )

    def __str__(self) -> str:
        return f"dbt manifest {'with' if self.with_catalog else 'without'} catalog.json"


Report = Crawl | Event | Manifest


@dataclass(frozen=True)
class Reporter:
    """Chooses a route for each part of a pipeline.

    Unless it is `withholding`, every relation is crawled and every job sends its SQL, so that
    the server has all that it needs to be exact.
    """

    random: Random
    database: Database
    pipeline: Pipeline
    truth: Truth
    withholding: bool

    def reports(self) -> list[Report]:
        reports: list[Report] = [*self._crawls()]
        for relation in self.pipeline.relations:
            for number, step in enumerate(relation.steps):
                if isinstance(step, Script):
                    reports.append(self._event(f"write_{relation.name}_{number}", step, relation))
        if _models(self.pipeline):
            with_catalog = self.random.random() < 0.5
            reports.append(Manifest(self.database.namespace, self.pipeline, with_catalog))
        return reports

    def _crawls(self) -> list[Crawl]:
        """Two, so that some schemas arrive before a report that needs them and some after."""
        crawled_share = self.random.choice([0.2, 0.5, 0.8]) if self.withholding else 1
        halves: tuple[list[str], list[str]] = ([], [])
        for relation in self.pipeline.relations:
            # Nothing but a crawl tells of a plain view.
            if isinstance(relation.steps[0], View) or self.random.random() < crawled_share:
                self.random.choice(halves).append(relation.name)
        return [Crawl(self.database, tuple(names)) for names in halves if names]

    def _event(self, job: str, script: Script, output: Relation) -> Event:
        routes = [{"sql"}, {"sql", "facet"}]
        if self.withholding:
            routes.append({"facet"})
        route = self.random.choice(routes)
        read = [each for each in self.pipeline.relations if each.name in script.reads]
        # Without its SQL, only the inputs can tell that a job reads the table that it writes.
        if "sql" not in route and CHANGES_IN_PLACE.search(script.sql):
            read.append(output)
        inputs = [self._dataset(relation) for relation in read]
        lineage = {"columnLineage": self._airflow_facet(script, output)} if "facet" in route else {}
        job_facets = {"sql": {"query": script.sql}} if "sql" in route else {}
        event = run_event(job, inputs, [self._dataset(output, **lineage)], job_facets=job_facets)
        return Event({**event, "producer": AIRFLOW})

    def _dataset(self, relation: Relation, **facets: Json) -> Json:
        columns = relation.columns if self.random.random() < 0.3 else ()
        return dataset(PREFIX + relation.name, columns, self.database.namespace, **facets)

    def _airflow_facet(self, script: Script, output: Relation) -> Json:
        """Where the columns that the SQL spells out are copied to: no joins, filters or stars."""
        fields: Json = {}
        for column, effects in self.truth.items():
            if column.relation not in script.reads or not _is_spelled_out(column, script):
                continue
            origin = {
                "namespace": self.database.namespace,
                "name": PREFIX + column.relation,
                "field": column.name,
            }
            for receiver in sorted(effects.receivers):
                if receiver.relation == output.name:
                    fields.setdefault(receiver.name, {"inputFields": []})
                    fields[receiver.name]["inputFields"].append(origin)
        return {"_producer": AIRFLOW, "fields": fields}


def _mark_views(path: Path, project: Project) -> None:
    """`Project` calls everything in the catalog a table."""
    catalog = json.loads(path.read_text())
    for node_id, built in catalog["nodes"].items():
        if project.nodes[node_id]["config"]["materialized"] == "view":
            built["metadata"]["type"] = "VIEW"
    path.write_text(json.dumps(catalog))


def _is_spelled_out(column: Column, script: Script) -> bool:
    return re.search(rf"\b{column.name}\b", script.sql) is not None


def _models(pipeline: Pipeline) -> list[Model]:
    steps = (step for relation in pipeline.relations for step in relation.steps)
    return [step for step in steps if isinstance(step, Model)]
