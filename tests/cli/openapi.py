"""openapi.py SPECIFICATION REPLIES: holds the replies that a test has kept to the specification.

Without REPLIES it prints the method and the path of each operation.
"""

import json
import re
import sys
from pathlib import Path

import jsonschema
import yaml

specification = yaml.load(Path(sys.argv[1]).read_text(), yaml.CSafeLoader)


def follow(node):
    if "$ref" not in node:
        return node
    _, _, kind, name = node["$ref"].split("/")
    return specification["components"][kind][name]


def inline(node):
    if isinstance(node, list):
        return [inline(item) for item in node]
    return {key: inline(value) for key, value in follow(node).items()} if isinstance(node, dict) else node


def check(method, url, status, kind, body):
    items = [
        item for path, item in specification["paths"].items() if re.fullmatch(path.replace("{id}", "[^/]+"), url)
    ]
    if items and method.lower() in items[0]:
        response = follow(items[0][method.lower()]["responses"][status])
    else:
        assert status in ("401", "405" if items else "404"), "there is no such operation"
        response = specification["components"]["responses"]["Invalid"]
    schema = response["content"][kind].get("schema")
    texts = body.splitlines() if kind == "application/x-ndjson" else [body]
    for text in texts if schema else []:
        jsonschema.Draft202012Validator(inline(schema)).validate(json.loads(text))


if len(sys.argv) == 2:
    for path, item in specification["paths"].items():
        print(*(f"{method.upper()} {path}" for method in item if method != "parameters"), sep="\n")
else:
    replies = Path(sys.argv[2])
    for line in (replies / "index").read_text().splitlines():
        *head, name = line.split()
        try:
            check(*head, (replies / name).read_bytes())
        except Exception:
            print("not as the specification says:", line, file=sys.stderr)
            raise
