"""Any mutation by its name, for those that take one `input`."""

from typing import Any

from harness.client import Client, Json, error_codes

INPUT_TYPES = {"renewLock": "LockInput", "releaseLock": "LockInput"}


def _send(api: Client, name: str, fields: str, given: Json) -> Json:
    kind = INPUT_TYPES.get(name, f"{name[0].upper()}{name[1:]}Input")
    document = f"mutation($input: {kind}!) {{ {name}(input: $input) {{ {fields} }} }}"
    return api.graphql(document, input=given)


def mutate(api: Client, name: str, fields: str = "__typename", /, **given: object) -> Any:
    """The payload of a mutation that must succeed."""
    answer = _send(api, name, fields, given)
    assert "errors" not in answer, answer["errors"]
    return answer["data"][name]


def refusal(api: Client, name: str, /, **given: object) -> tuple[str, str]:
    """The code and the message of a mutation that must fail."""
    answer = _send(api, name, "__typename", given)
    assert len(error_codes(answer)) == 1, answer
    return error_codes(answer)[0], answer["errors"][0]["message"]


def revision(api: Client) -> float:
    """The end of the changelog, which stays put while nothing is written."""
    found = api.metric("cadastre_changelog_revision")
    assert found > 0
    return found
